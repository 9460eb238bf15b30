package password

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/xdg-go/scram"
	"github.com/xdg-go/stringprep"
)

const (
	// DefaultIterations is a compromise, since a SCRAM client computes them too,
	// and may be a microcontroller.
	DefaultIterations = 10_000
	// fewestIterations is RFC 7677's, which clients enforce.
	fewestIterations = 4096
	saltSize         = 16
)

// Verifier is Weir's own hash: the stored and server keys of SCRAM (RFC 5802), for
// both of its hash functions. Whoever reads it can log in neither with a password
// nor by SCRAM. That is not so for Mosquitto's $7$, which is SCRAM's salted
// password itself, and which scram therefore does not take.
//
//	$scram$ITERATIONS$SALT$STORED256$SERVER256$STORED512$SERVER512
type Verifier struct {
	SHA256, SHA512 scram.StoredCredentials
}

// CheckIterations reports whether New takes that many.
func CheckIterations(iterations int) error {
	if iterations < fewestIterations || iterations > MostIterations {
		return fmt.Errorf("must be from %d to %d", fewestIterations, MostIterations)
	}
	return nil
}

// Check reports whether a client could send the password.
func Check(password []byte) error {
	if len(password) == 0 || len(password) > math.MaxUint16 {
		return errors.New("a password must have 1 to 65,535 bytes")
	}
	return nil
}

// New hashes a password with a fresh salt.
func New(password []byte, iterations int) (string, error) {
	if err := CheckIterations(iterations); err != nil {
		return "", fmt.Errorf("the iterations %w", err)
	}
	if err := Check(password); err != nil {
		return "", err
	}
	salt := make([]byte, saltSize)
	rand.Read(salt)
	factors := scram.KeyFactors{Salt: string(salt), Iters: iterations}
	short, shortErr := deriveKeys(scram.SHA256, password, factors)
	long, longErr := deriveKeys(scram.SHA512, password, factors)
	return Verifier{short, long}.String(), cmp.Or(shortErr, longErr)
}

// Blank returns a verifier that looks like one from New, and that no password matches.
func Blank(iterations int) Verifier {
	blank := func(size int) scram.StoredCredentials {
		factors := scram.KeyFactors{Salt: string(make([]byte, saltSize)), Iters: iterations}
		return scram.StoredCredentials{KeyFactors: factors, StoredKey: make([]byte, size), ServerKey: make([]byte, size)}
	}
	return Verifier{blank(sha256.Size), blank(sha512.Size)}
}

// String returns the form that Parse reads.
func (v Verifier) String() string {
	text := fmt.Sprint("$scram$", v.SHA256.Iters)
	for _, part := range [][]byte{[]byte(v.SHA256.Salt), v.SHA256.StoredKey, v.SHA256.ServerKey, v.SHA512.StoredKey, v.SHA512.ServerKey} {
		text += "$" + base64.RawStdEncoding.EncodeToString(part)
	}
	return text
}

func parseVerifier(fields []string) (Hash, error) {
	parts, damaged := decode(fields[1:], 0, sha256.Size, sha256.Size, sha512.Size, sha512.Size)
	iterations, err := parseIterations(fields[0])
	if err := cmp.Or(damaged, err); err != nil {
		return nil, err
	}
	factors := scram.KeyFactors{Salt: string(parts[0]), Iters: iterations}
	return Verifier{
		SHA256: scram.StoredCredentials{KeyFactors: factors, StoredKey: parts[1], ServerKey: parts[2]},
		SHA512: scram.StoredCredentials{KeyFactors: factors, StoredKey: parts[3], ServerKey: parts[4]},
	}, nil
}

// Matches checks a password that was sent as it is.
func (v Verifier) Matches(password []byte) bool {
	keys, err := deriveKeys(scram.SHA256, password, v.SHA256.KeyFactors)
	return err == nil && subtle.ConstantTimeCompare(keys.StoredKey, v.SHA256.StoredKey) == 1
}

// deriveKeys normalises the password as a SCRAM client does. One that SASLprep
// forbids, such as a binary one, is taken as it is, as PostgreSQL does.
func deriveKeys(function scram.HashGeneratorFcn, password []byte, factors scram.KeyFactors) (scram.StoredCredentials, error) {
	text := string(password)
	if utf8.ValidString(text) {
		if prepared, err := stringprep.SASLprep.Prepare(text); err == nil && prepared != "" {
			text = prepared
		}
	}
	client, err := function.NewClientUnprepped("", text, "")
	if err != nil {
		return scram.StoredCredentials{}, err
	}
	return client.GetStoredCredentialsWithError(factors)
}
