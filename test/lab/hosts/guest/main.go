// Guest is the lab's own program in its containers: `guest watch` on each host, and `guest mirror` for downloads.
package main

import (
	"log"
	"os"
)

func main() {
	commands := map[string]func() error{"watch": watch, "mirror": mirror}
	if len(os.Args) != 2 || commands[os.Args[1]] == nil {
		log.Fatal("usage: guest watch|mirror")
	}
	log.Fatal(commands[os.Args[1]]())
}
