package manifest

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/cluster-api/cmd/clusterctl/client/yamlprocessor"
)

var variable = regexp.MustCompile(`\$\{[A-Za-z_]\w*[^{}\n]*\}`)

func unfilledMessage(name string) string {
	return name + " is an unfilled variable: set it in the environment, and add --envsubst"
}

// fillVariables fills ${VARIABLES} from the environment, with clusterctl's own code.
func fillVariables(text []byte) ([]byte, error) {
	processor := yamlprocessor.NewSimpleProcessor()
	defaults, err := processor.GetVariableMap(text)
	if err != nil {
		return nil, fmt.Errorf("its variables cannot be filled: %w; write $${ for a script's own ${", err)
	}
	// clusterctl's own message would point to its configuration file, which is not read here.
	unset := slices.DeleteFunc(slices.Sorted(maps.Keys(defaults)), func(name string) bool {
		_, set := os.LookupEnv(name)
		return set || defaults[name] != nil
	})
	if len(unset) > 0 {
		return nil, fmt.Errorf("these variables are not set in the environment: %s", strings.Join(unset, ", "))
	}
	return processor.Process(text, func(name string) (string, error) { return os.Getenv(name), nil })
}
