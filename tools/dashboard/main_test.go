package main

import (
	"bytes"
	"os"
	"regexp"
	"testing"
)

func TestGeneratedDashboard(t *testing.T) {
	const path = "../../deploy/grafana/nodewhy.json"
	var want bytes.Buffer
	if err := write(&want); err != nil {
		t.Fatal(err)
	}
	got, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(got, want.Bytes()) {
		t.Errorf("%s is out of date; run `make generate`", path)
	}
}

func TestEverySelectorIsOfOneCluster(t *testing.T) {
	var board bytes.Buffer
	if err := write(&board); err != nil {
		t.Fatal(err)
	}
	selectors := regexp.MustCompile(`\b(?:nodewhy_\w+|kube_\w+)(\{cluster=\\"\$cluster\\")?`).FindAllStringSubmatch(board.String(), -1)
	if len(selectors) == 0 {
		t.Fatal("the dashboard has no selectors")
	}
	for _, selector := range selectors {
		if selector[1] == "" {
			t.Errorf("%s is read from every cluster", selector[0])
		}
	}
}
