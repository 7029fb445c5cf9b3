package iban

import (
	"errors"
	"fmt"
)

// ParseBIC reads a bank's ISO 9362 code and returns it in upper case, without spaces.
func ParseBIC(text string) (string, error) {
	compact := Compact(text)
	if err := checkBIC(compact); err != nil {
		return "", fmt.Errorf("%.24q is not a BIC: %w", text, err)
	}
	return compact, nil
}

func checkBIC(compact string) error {
	if err := checkCharacters(compact); err != nil {
		return err
	}
	if len(compact) != 8 && len(compact) != 11 {
		return fmt.Errorf("it has %d characters; write 8 or 11, like COBADEFF or COBADEFFXXX", len(compact))
	}
	if !all(compact[4:6], isLetter) {
		return errors.New("its fifth and sixth characters must be a country code, like the DE of COBADEFF")
	}
	return nil
}
