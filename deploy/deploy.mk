IMAGE ?= localhost/nodewhy:dev
SET_IMAGE = s|image: "localhost/nodewhy:$(APP_VERSION)"|image: "$(IMAGE)"|

.PHONY: manifest
manifest: ## dist/nodewhy.yaml, the whole install for IMAGE=...; dist/confirm.yaml, which remediation needs
	@mkdir -p dist
	sed '$(SET_IMAGE)' deploy/kubernetes/nodewhy.yaml >dist/nodewhy.yaml
	sed '$(SET_IMAGE)' deploy/remediation/confirm.yaml >dist/confirm.yaml

.PHONY: generate
generate: ## rewrite the manifests, the dashboard and the docs' tables; needs helm
	CGO_ENABLED=0 go -C tools run ./dashboard >deploy/grafana/nodewhy.json
	NODEWHY_GENERATE=1 CGO_ENABLED=0 go test -count=1 -p 1 -run '^TestGenerated' \
		$$(grep -rl --include='*_test.go' '^func TestGenerated' agent checks cli deploy internal | sed 's|\(.*\)/.*|./\1|' | sort -u)
