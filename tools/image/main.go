// Command image writes the container image as a tarball that ctr, podman and docker can load.
//
//	image -binary PATH -version V -output FILE NAME:TAG...
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/nodewhy/nodewhy/tools/internal/oci"
)

func main() {
	binary := flag.String("binary", "", "the static nodewhy binary; nodewhy-agent and nodewhy-witness must be in the same directory")
	version := flag.String("version", "dev", "the version in the image's labels")
	output := flag.String("output", "", "the tarball to write")
	flag.Parse()
	if err := write(*binary, *version, *output, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func write(binary, version, output string, tags []string) error {
	if len(tags) == 0 {
		return errors.New("give the image at least one NAME:TAG")
	}
	image, err := oci.Image(binary, version)
	if err != nil {
		return err
	}
	tagged := map[name.Tag]v1.Image{}
	for _, text := range tags {
		tag, err := name.NewTag(text)
		if err != nil {
			return err
		}
		tagged[tag] = image
	}
	return tarball.MultiWriteToFile(output, tagged)
}
