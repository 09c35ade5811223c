package runtime

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

func init() { topics.Add(45, imagesTopic) }

func imagesTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{{
			Code: finding.ImageDamaged, Severity: finding.Critical, Breaks: finding.PodsStart, Basis: finding.Certain,
			Explains: []finding.Code{finding.PodsCrashing, finding.ImagePullFailing},
		}},
		Checks: []rule.Check{{Name: "images-intact", Run: imagesIntact, Reasons: []finding.Code{finding.ImageDamaged}}},
	}
}

func imagesIntact(s *facts.Snapshot) rule.Result {
	images, present := s.DamagedImages.Get()
	if !present {
		return rule.Without(s.DamagedImages, "the images of failing pods")
	}
	findings := xslices.Map(images, func(image facts.DamagedImage) finding.Finding {
		return hurtingSome(s, describeDamage(image), image.PodUIDs)
	})
	return rule.Conclude(findings, "no failing pod's image is known to be damaged")
}

func describeDamage(image facts.DamagedImage) finding.Finding {
	subject := "This node's copy of " + cmp.Or(image.Image, "an image") + " is damaged: "
	f := finding.Finding{
		Reason: finding.ImageDamaged, Message: subject + image.Missing + " is gone.",
		Steps: remedy.Steps{
			remedy.Advise("Delete this node's pods that use the image, or another image with the same layer. Then remove those images."),
			remedy.Run("crictl rmi %s", cmp.Or(image.Image, "IMAGE")).Destructive("the node must be able to pull it again"),
		},
	}
	if len(image.Files) == 0 {
		return f
	}
	first := image.Files[0]
	f.Message = fmt.Sprintf("%s%s %s. Files that differ from their layer: %d.", subject, pathInImage(first), first.Problem, image.Count)
	f.Evidence = []string{"the layer is unpacked in " + image.Dir}
	for _, file := range image.Files[1:] {
		f.Evidence = append(f.Evidence, pathInImage(file)+" "+file.Problem)
	}
	if image.Count == len(image.Files) {
		restore := remedy.Run("tar -x --numeric-owner --xattrs -f %s -C %s --", image.Blob, image.Dir).Note("restores them from the layer")
		for _, file := range image.Files {
			restore.Args[0] += " " + finding.Quote(file.Name)
		}
		f.Steps = remedy.Steps{restore, remedy.Advise("The pods recover at their next restart. Delete them to restart them now.")}
	}
	return f
}

func pathInImage(file facts.DamagedFile) string {
	return "/" + strings.TrimLeft(strings.TrimPrefix(file.Name, "./"), "/")
}
