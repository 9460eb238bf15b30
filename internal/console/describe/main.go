// Describe prints the API's OpenAPI document, from which the console's types are made.
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/weirmq/weir/internal/admin/api"
)

func main() {
	if err := json.NewEncoder(os.Stdout).Encode(api.Describe("dev")); err != nil {
		log.Fatal(err)
	}
}
