package main

import (
	"fmt"
	"os"
	"strings"
)

// readToken returns the token in the file at path or, if path is empty, in environmentVariable, which may be unset.
// No flag takes a token directly, because other users can read a process's command line.
func readToken(path, environmentVariable string) (string, error) {
	if path == "" {
		return strings.TrimSpace(os.Getenv(environmentVariable)), nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	token := strings.TrimSpace(string(content))
	if token == "" {
		return "", fmt.Errorf("%s: the token file is empty", path)
	}
	return token, nil
}
