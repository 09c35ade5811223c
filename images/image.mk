# The image is the static binaries nodewhy, nodewhy-agent and nodewhy-witness in /usr/local/bin, and nothing else.
# tools/image assembles it, so it needs no daemon, registry or base image.

.PHONY: image
image: build ## dist/nodewhy-image.tar, tagged localhost/nodewhy:dev and with the chart's appVersion
	@mkdir -p dist
	GOOS= GOARCH= CGO_ENABLED=0 go -C tools run ./image -binary ../bin/nodewhy -version '$(VERSION)' -output ../dist/nodewhy-image.tar \
		localhost/nodewhy:dev localhost/nodewhy:$(APP_VERSION)

# darwin and windows get the commands that need no node, and no nodewhy-agent.
PLATFORMS ?= linux_amd64 linux_arm64 darwin_amd64 darwin_arm64 windows_amd64
BINARIES = $(PLATFORMS:%=dist/build/%/nodewhy)
LINUX_BINARIES = $(filter dist/build/linux_%,$(BINARIES))

.PHONY: dist push $(BINARIES)
$(BINARIES): dist/build/%/nodewhy:
	CGO_ENABLED=0 GOOS=$(firstword $(subst _, ,$*)) GOARCH=$(lastword $(subst _, ,$*)) \
		go build $(BUILD_FLAGS) $(if $(filter linux_%,$*),-o $(@D)/ ./agent/cmd/...,-o $@ ./agent/cmd/nodewhy)

dist: $(BINARIES) ## dist/release: packages, archives, the image, the chart, a krew manifest and SBOMs, for PLATFORMS
	rm -rf dist/release
	CGO_ENABLED=0 go -C tools run ./dist -version '$(VERSION)' -url '$(RELEASE_URL)' -source .. -output ../dist/release \
		$(BINARIES:%=../%)

push: $(LINUX_BINARIES) ## send the amd64 and arm64 image to your registry, as IMAGE=...
	CGO_ENABLED=0 go -C tools run ./push -tag '$(IMAGE)' -version '$(VERSION)' $(LINUX_BINARIES:%=../%)
