package basic

import (
	"fmt"

	"github.com/weirmq/weir/plugins/internal/credential"
	"github.com/weirmq/weir/plugins/internal/password"
)

// DefaultIterations returns how hard a new password should be hashed. A later
// release may raise it.
func DefaultIterations() int { return password.DefaultIterations }

// Name says whom a credential is for. One of its fields may be empty.
type Name struct{ Username, ClientID string }

func (n Name) String() string { return credential.Name(n).String() }

// Change is an edit of one credential. What is nil stays as it is.
type Change struct {
	Password []byte
	// Iterations goes with Password.
	Iterations int
	// Grant is JSON.
	Grant []byte
}

// File is a password file that is being edited. It serves basic and scram.
type File struct{ file *credential.File }

// ParseFile reads a file's content, which may be empty.
func ParseFile(content []byte) (*File, error) {
	file, err := credential.ParseFile(content)
	if err != nil {
		return nil, err
	}
	return &File{file}, nil
}

// Names lists the credentials in the file's order.
func (f *File) Names() (names []Name) {
	for _, c := range f.file.All() {
		names = append(names, Name(c.Name))
	}
	return names
}

// Set changes a credential in place, or adds it at the end.
func (f *File) Set(name Name, change Change) (err error) {
	c := credential.Credential{Name: credential.Name(name)}
	if stored := f.file.Get(c.Name); stored != nil {
		c.Hash = stored.Hash
		if change.Grant == nil {
			c.Grant = stored.Grant
		}
	}
	if change.Grant != nil {
		if err := c.Grant.UnmarshalJSON(change.Grant); err != nil {
			return fmt.Errorf("grant: %w", err)
		}
	}
	if change.Password != nil {
		if c.Hash, err = password.New(change.Password, change.Iterations); err != nil {
			return err
		}
	}
	return f.file.Put(c)
}

// Delete removes a credential, if there is one.
func (f *File) Delete(name Name) { f.file.Delete(credential.Name(name)) }

// Bytes returns the content as UTF-8, with every other line as it was.
func (f *File) Bytes() []byte { return f.file.Bytes() }
