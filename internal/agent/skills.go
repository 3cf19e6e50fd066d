package agent

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/tree"
)

// Bounds on the list of skills, and on the bytes of one that is read.
const (
	maxSkills           = 40
	maxDescriptionRunes = 300
	maxSkill            = 24 << 10
	maxFrontMatter      = 8 << 10
)

// skillFolders hold one folder for each skill. Of two skills with one name, the first counts.
var skillFolders = []string{".agents/skills", ".claude/skills"}

// A Skill is a folder with a SKILL.md, in the Agent Skills format.
type Skill struct {
	Name, Description string

	folder, body string
	// manual is for a skill that only a person may call up.
	manual bool
}

// Skills are those of the base commit that a model may choose by itself.
func (f Facts) Skills() []Skill {
	skills, _ := guideOf(f.View).skills()
	return skills
}

// UnreadableSkills are the folders whose SKILL.md has no front matter with a description.
func (f Facts) UnreadableSkills() []string {
	_, unreadable := guideOf(f.View).skills()
	return unreadable
}

func (g guide) skills() (skills []Skill, unreadable []string) {
	for _, folder := range g.skillCandidates() {
		text := g.read(folder + "/SKILL.md")
		skill, ok := parseSkill(folder, text)
		switch {
		case text == "":
		case !ok:
			unreadable = append(unreadable, folder)
		case !skill.manual && !slices.ContainsFunc(skills, func(other Skill) bool { return other.Name == skill.Name }):
			skills = append(skills, skill)
		}
		if len(skills) == maxSkills {
			break
		}
	}
	return skills, unreadable
}

// skillCandidates are the folders and links directly within skillFolders, which may be links themselves.
func (g guide) skillCandidates() (folders []string) {
	for _, parent := range skillFolders {
		actual := parent
		entry := g.entryOnWayTo(parent)
		if link, err := g.base.Read(entry); err == nil && link.GetMode() == pb.FileMode_FILE_MODE_LINK {
			actual = path.Join(linkTarget(link), strings.TrimPrefix(parent, entry))
		}
		for _, name := range g.base.Base.Paths() {
			if rest, within := strings.CutPrefix(name, actual+"/"); within {
				child, _, _ := strings.Cut(rest, "/")
				folders = append(folders, parent+"/"+child)
			}
		}
	}
	return slices.Compact(folders)
}

var (
	frontMatter = regexp.MustCompile(`(?s)^---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)`)
	// unquoted is a description on one line. People put colons in those, which YAML refuses and other agents accept.
	unquoted = regexp.MustCompile(`(?m)^description:[ \t]+([^"'|>\s].*)$`)
)

// parseSkill takes no field but these from the front matter. So `allowed-tools`, for one, allows nothing.
func parseSkill(folder, text string) (skill Skill, ok bool) {
	var fields struct {
		Name, Description string
		Manual            bool `yaml:"disable-model-invocation"`
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	match := frontMatter.FindStringSubmatch(text)
	if match == nil || len(match[1]) > maxFrontMatter {
		return skill, false
	}
	err := yaml.Unmarshal([]byte(match[1]), &fields)
	if err != nil {
		err = yaml.Unmarshal([]byte(unquoted.ReplaceAllString(match[1], "description: |-\n $1")), &fields)
	}
	skill = Skill{
		Name:        fmt.Sprintf("%.64s", prose.Line(cmp.Or(fields.Name, path.Base(folder)))),
		Description: fmt.Sprintf("%.*s", maxDescriptionRunes, prose.Line(fields.Description)),
		folder:      folder,
		body:        text[len(match[0]):],
		manual:      fields.Manual,
	}
	return skill, err == nil && skill.Description != ""
}

const skillTool = "read_skill"

type skillArgs struct {
	Name string `json:"name"`
	File string `json:"file,omitempty" description:"Another file in the skill's folder."`
}

// SkillTools is read_skill, if the repository has any skill.
func (f Facts) SkillTools() []Tool {
	skills := f.Skills()
	if len(skills) == 0 {
		return nil
	}
	g := guideOf(f.View)
	read := func(_ context.Context, args skillArgs) (*pb.ToolResult, error) {
		at := slices.IndexFunc(skills, func(skill Skill) bool { return skill.Name == args.Name })
		if at < 0 {
			return nil, Mistakef("there is no skill %q; give a name from the list", args.Name)
		}
		skill := skills[at]
		if args.File == "" {
			return Text("The skill's files are in %s/.\n%s", skill.folder, prose.Quote(maxSkill, skill.body)), nil
		}
		name := path.Join(skill.folder, strings.TrimPrefix(args.File, skill.folder))
		text := g.read(name)
		if !tree.Within(name, skill.folder) || text == "" {
			return nil, Mistakef("the skill has no text file %s", args.File)
		}
		return Text("%s", prose.Quote(maxSkill, text)), nil
	}
	return []Tool{NewTool(skillTool, "Read one of the repository's skills.", read)}
}
