// Package password reads, checks and makes password hashes: Weir's own, which
// also serve SCRAM, Mosquitto's, EMQX's, argon2id and bcrypt.
package password

import (
	"cmp"
	"crypto/pbkdf2"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/argon2"
	"golang.org/x/crypto/bcrypt"
)

// The bounds on what checking one password may cost.
const (
	MostIterations = 2_000_000
	mostBcryptCost = 16
	mostArgonKiB   = 256 << 10
	mostArgonTime  = 16
	mostArgonLanes = 16
)

// Hash checks a password.
type Hash interface {
	// Matches takes as long for a wrong password as for the right one.
	Matches(password []byte) bool
}

var errDamaged = errors.New("the password hash is damaged or cut off")

// Parse reads a hash. An error does not quote text, which may be a password.
func Parse(text string) (Hash, error) {
	fields := strings.Split(text, "$")
	if len(fields) > 2 && fields[0] == "" {
		switch fields[1] {
		case "scram":
			return parseVerifier(fields[2:])
		case "6":
			return parseSalted(fields[2:])
		case "7":
			return parsePBKDF2(fields[2:])
		case "salted-sha256":
			return parseHexDigest(fields[2:], sha256.New)
		case "salted-sha512":
			return parseHexDigest(fields[2:], sha512.New)
		case "argon2id":
			return parseArgon(fields[2:])
		case "2a", "2b", "2y":
			return parseBcrypt(text)
		}
	}
	return nil, errors.New("the password is not hashed, or not as $scram$, Mosquitto's $6$ or $7$, $salted-sha256$, $salted-sha512$, $argon2id$ or bcrypt; set it with `weir passwd`, or hash a whole file with `mosquitto_passwd -U`")
}

// decode reads fields of base64, padded or not, whose lengths must be those
// given. A length of 0 stands for any from 1 to 1,024.
func decode(fields []string, lengths ...int) ([][]byte, error) {
	if len(fields) != len(lengths) {
		return nil, errDamaged
	}
	parts := make([][]byte, len(fields))
	for i, field := range fields {
		part, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(field, "="))
		if err != nil || strings.ContainsAny(field, "\r\n") || len(part) == 0 || len(part) > 1024 || len(part) != cmp.Or(lengths[i], len(part)) {
			return nil, errDamaged
		}
		parts[i] = part
	}
	return parts, nil
}

func parseIterations(field string) (int, error) {
	iterations, err := strconv.Atoi(field)
	if err != nil || iterations < 1 || iterations > MostIterations {
		return 0, fmt.Errorf("the password hash must have 1 to %d iterations", MostIterations)
	}
	return iterations, nil
}

// derived is a hash that is recomputed from the password and compared.
type derived struct {
	sum    []byte
	derive func(password []byte) []byte
}

func (d derived) Matches(password []byte) bool {
	return subtle.ConstantTimeCompare(d.derive(password), d.sum) == 1
}

// parseSalted reads Mosquitto's $6$SALT$SUM, which is not crypt(3)'s.
func parseSalted(fields []string) (Hash, error) {
	parts, err := decode(fields, 0, sha512.Size)
	if err != nil || !strings.HasSuffix(fields[1], "==") {
		return nil, fmt.Errorf("%w, or is a $6$ from crypt(3), which Mosquitto cannot read either", errDamaged)
	}
	return derived{parts[1], func(password []byte) []byte {
		sum := sha512.Sum512(slices.Concat(password, parts[0]))
		return sum[:]
	}}, nil
}

// parsePBKDF2 reads Mosquitto's $7$ITERATIONS$SALT$SUM.
func parsePBKDF2(fields []string) (Hash, error) {
	parts, damaged := decode(fields[1:], 0, sha512.Size)
	iterations, err := parseIterations(fields[0])
	if err := cmp.Or(damaged, err); err != nil {
		return nil, err
	}
	return derived{parts[1], func(password []byte) []byte {
		sum, _ := pbkdf2.Key(sha512.New, string(password), parts[0], iterations, sha512.Size) // nil matches nothing
		return sum
	}}, nil
}

// parseHexDigest reads POSITION$SALT$SUM, with the parts as EMQX keeps them: the
// salt is text, and the sum is in hex.
func parseHexDigest(fields []string, newHash func() hash.Hash) (Hash, error) {
	if len(fields) < 3 || fields[0] != "prefix" && fields[0] != "suffix" {
		return nil, errors.New("a salted hash must be like $salted-sha256$prefix$SALT$HEX, with prefix or suffix for where the salt goes")
	}
	last := len(fields) - 1
	salt := []byte(strings.Join(fields[1:last], "$"))
	sum, err := hex.DecodeString(fields[last])
	if err != nil || len(sum) != newHash().Size() || len(salt) > 1024 {
		return nil, errDamaged
	}
	return derived{sum, func(password []byte) []byte {
		digest := newHash()
		if fields[0] == "prefix" {
			digest.Write(slices.Concat(salt, password))
		} else {
			digest.Write(slices.Concat(password, salt))
		}
		return digest.Sum(nil)
	}}, nil
}

// parseArgon reads $argon2id$v=19$m=KIB,t=TIME,p=LANES$SALT$SUM.
func parseArgon(fields []string) (Hash, error) {
	if len(fields) != 4 || fields[0] != "v=19" {
		return nil, errDamaged
	}
	var memory, passes uint32
	var lanes uint8
	const costs = "m=%d,t=%d,p=%d"
	_, _ = fmt.Sscanf(fields[1], costs, &memory, &passes, &lanes) // it passes over much, so the text is compared
	parts, err := decode(fields[2:], 0, 0)
	switch {
	case fields[1] != fmt.Sprintf(costs, memory, passes, lanes) || err != nil || len(parts[1]) < 16 || passes == 0 || lanes == 0:
		return nil, errDamaged
	case memory > mostArgonKiB || passes > mostArgonTime || lanes > mostArgonLanes:
		return nil, fmt.Errorf("an argon2id hash may have at most m=%d,t=%d,p=%d", mostArgonKiB, mostArgonTime, mostArgonLanes)
	}
	return derived{parts[1], func(password []byte) []byte {
		return argon2.IDKey(password, parts[0], passes, memory, lanes, uint32(len(parts[1])))
	}}, nil
}

type bcryptHash []byte

// bcryptSyntax is needed since the library looks no further than the cost.
var bcryptSyntax = regexp.MustCompile(`^\$2[aby]\$\d\d\$[./A-Za-z0-9]{53}$`)

func parseBcrypt(text string) (Hash, error) {
	cost, err := bcrypt.Cost([]byte(text))
	switch {
	case err != nil || !bcryptSyntax.MatchString(text):
		return nil, errDamaged
	case cost > mostBcryptCost:
		return nil, fmt.Errorf("a bcrypt hash may have a cost of at most %d", mostBcryptCost)
	}
	return bcryptHash(text), nil
}

func (h bcryptHash) Matches(password []byte) bool {
	return bcrypt.CompareHashAndPassword(h, password) == nil
}
