package schema

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/galgo-mq/galgo/config/internal/mistake"
)

// Form says how a value was written.
type Form uint8

// The forms of a value.
const (
	// Broken is a value whose mistake has been reported already.
	Broken Form = iota
	// Quoted is a string in a file.
	Quoted
	// Bare is a number or a boolean in a file.
	Bare
	// Plain is the text of a variable or a flag, which has no type of its own.
	Plain
	// List is a list of strings in a file.
	List
	// Object is a collection that no setting takes.
	Object
	// Block marks that a nested block is there, even if it is empty.
	Block
)

// Value is what a source says of one setting. It stays text until it meets its
// field, so that nothing is rounded or wrapped on the way.
type Value struct {
	Form  Form
	Text  string
	Items []string
	At    mistake.Place
}

// Set stores value in the field, within the struct at pointer.
func (f Field) Set(pointer reflect.Value, value Value) error {
	if f.Block {
		f.reach(pointer)
		return nil
	}
	parsed := reflect.New(f.typ).Elem()
	if err := parse(parsed, value); err != nil {
		return err
	}
	f.reach(pointer).Set(parsed)
	return nil
}

// Check returns the error that Set would.
func (f Field) Check(value Value) error { return parse(reflect.New(f.typ).Elem(), value) }

func parse(into reflect.Value, value Value) error {
	switch text := isText(into.Type()); {
	case into.Kind() == reflect.Slice && !text:
		return parseList(into, value)
	case value.Form == List || value.Form == Object:
		return errors.New("must be a single value, not a list or an object")
	case text:
		return into.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(value.Text))
	case into.Kind() == reflect.String:
		// Taken as a number, the password 007 would become 7.
		if value.Form == Bare {
			return errors.New("must be text in double quotes")
		}
		into.SetString(value.Text)
		return nil
	}
	if want := parseScalar(into, strings.TrimSpace(value.Text)); want != "" {
		return fmt.Errorf("must be %s, not %.40q", want, value.Text)
	}
	return nil
}

// parseScalar returns what text should have been, or "" if it was.
func parseScalar(into reflect.Value, text string) (want string) {
	switch {
	case into.Type() == durationType:
		duration, err := time.ParseDuration(text)
		if err != nil {
			return `a duration with a unit (ms, s, m or h), such as "30s"`
		}
		into.SetInt(int64(duration))
	case into.CanInt():
		bits := into.Type().Bits()
		number, err := strconv.ParseInt(text, 10, bits)
		if errors.Is(err, strconv.ErrRange) {
			largest := int64(math.MaxInt64) >> (64 - bits)
			return fmt.Sprintf("a whole number from %d to %d", -largest-1, largest)
		} else if err != nil {
			return "a whole number, in digits only"
		}
		into.SetInt(number)
	case into.CanUint():
		bits := into.Type().Bits()
		number, err := strconv.ParseUint(text, 10, bits)
		if err != nil {
			return fmt.Sprintf("a whole number from 0 to %d", uint64(math.MaxUint64)>>(64-bits))
		}
		into.SetUint(number)
	case into.CanFloat():
		number, err := strconv.ParseFloat(text, into.Type().Bits())
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return "a number, such as 0.5"
		}
		into.SetFloat(number)
	default:
		truth, err := strconv.ParseBool(text)
		if err != nil {
			return "true or false"
		}
		into.SetBool(truth)
	}
	return ""
}

func parseList(into reflect.Value, value Value) error {
	items := value.Items
	switch value.Form {
	case List:
	case Plain:
		for item := range strings.SplitSeq(value.Text, ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
	default:
		return errors.New(`must be a list of strings, such as ["a", "b"]`)
	}
	into.Grow(len(items))
	into.SetLen(len(items))
	for i, item := range items {
		into.Index(i).SetString(item)
	}
	return nil
}
