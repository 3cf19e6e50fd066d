package project

import (
	"cmp"
	"encoding/xml"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// jdk is the long-term release that serves a project: the one that it pins, or the first that can build for its target.
func (f folder) jdk(target string) string {
	pinned := cmp.Or(f.declared(".java-version", `^(?:1\.)?(\d+)`), f.declared(".sdkmanrc", `(?m)^java=(\d+)`), f.pinned("java", `\d+`))
	wanted, err := strconv.Atoi(pinned)
	if err != nil {
		// Build plugins ask for 17 even where the code is for an older one.
		wanted, _ = strconv.Atoi(cmp.Or(target, "21"))
		if wanted >= 8 {
			wanted = max(wanted, 17)
		}
	}
	for _, release := range []int{8, 11, 17, 21, 25} {
		if wanted <= release {
			return strconv.Itoa(release)
		}
	}
	return strconv.Itoa(wanted)
}

// javaTest matches the files of src/test and of its kin, such as src/jvmTest.
var javaTest = regexp.MustCompile(`(^|/)src/(test|\w+Test)/`)

func (f folder) hasJavaTests() bool { return slices.ContainsFunc(f.files(), javaTest.MatchString) }

// Surefire downloads its runner only once it has found test classes, so setup selects them all and none of their methods.
const mavenDryRun = " -ntp test '-Dtest=*Test#none' -Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false" +
	" -Dmaven.test.failure.ignore -Dmaven.compiler.failOnError=false"

func readMaven(f folder) recipe {
	target := f.declared("pom.xml", `<(?:maven\.compiler\.(?:release|source|target)|java\.version|release|source)>\s*(?:1\.)?(\d+)\s*<`)
	mvn := "mvn -B"
	if f.has("mvnw") {
		mvn = "sh mvnw -B"
	}
	modules := map[string]bool{}
	f.addMavenModules("pom.xml", modules)
	return recipe{
		image:           "maven:3-eclipse-temurin-" + f.jdk(target),
		setup:           mvn + mavenDryRun,
		check:           mvn + " -o test",
		hasTests:        f.hasJavaTests(),
		declares:        func(dir string) bool { return modules[dir] },
		covers:          func(p *project) bool { return modules[p.dir] },
		installsMembers: true,
	}
}

// addMavenModules adds the folders that a build takes in with no profile named, at any depth.
func (f folder) addMavenModules(file string, modules map[string]bool) {
	var pom struct {
		Modules     []string `xml:"modules>module"`
		Subprojects []string `xml:"subprojects>subproject"`
		Profiles    []struct {
			Default bool     `xml:"activation>activeByDefault"`
			Modules []string `xml:"modules>module"`
		} `xml:"profiles>profile"`
	}
	// Whatever encoding it declares, the names of modules are ASCII in practice.
	decoder := xml.NewDecoder(strings.NewReader(strings.ToValidUTF8(f.text(file), "?")))
	decoder.Strict = false
	decoder.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil }
	_ = decoder.Decode(&pom) // Maven will say what is wrong with it

	names := slices.Concat(pom.Modules, pom.Subprojects)
	for _, profile := range pom.Profiles {
		if profile.Default {
			names = append(names, profile.Modules...)
		}
	}
	for _, name := range names {
		dir, moduleFile := path.Join(f.dir, strings.TrimSpace(name)), "pom.xml"
		if path.Ext(dir) == ".xml" {
			dir, moduleFile = path.Dir(dir), path.Base(dir)
		}
		if !modules[dir] {
			modules[dir] = true
			f.at(dir).addMavenModules(moduleFile, modules)
		}
	}
}

var (
	gradleFiles   = []string{"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"}
	gradleComment = regexp.MustCompile(`(?s:/\*.*?\*/)|(?m:(^|\s)//.*)`)
	// gradleIncludedBuild names another build, whose tests the including one does not run.
	gradleIncludedBuild = regexp.MustCompile(`includeBuild\s*\(?\s*["']([^"']+)["']`)
	gradleString        = regexp.MustCompile(`["']([\w:./${}-]+)["']`)
)

func readGradle(f folder) recipe {
	target := first(`sourceCompatibility\s*=?\s*(?:JavaVersion\.VERSION_|["'])?(?:1[._])?(\d+)`, f.gradleScript())
	// A toolchain must be there in that very version.
	jdk := cmp.Or(f.gradleToolchain(), f.jdk(target))
	image, program := "gradle:jdk"+jdk, "gradle --no-daemon"
	if wrapper := f.nearest("gradlew"); wrapper.has("gradlew") {
		image, program = "eclipse-temurin:"+jdk+"-jdk", "sh "+f.pathTo(wrapper, "gradlew")+" --no-daemon"
	}

	settings := gradleComment.ReplaceAllString(f.text("settings.gradle")+"\n"+f.text("settings.gradle.kts"), " ")
	needs := []string{path.Join(f.dir, "buildSrc")}
	for _, build := range every(gradleIncludedBuild, settings) {
		needs = append(needs, path.Join(f.dir, build))
	}
	// Settings are a program, so a subproject is known by its folder's name among their strings.
	var named []string
	for _, text := range every(gradleString, gradleIncludedBuild.ReplaceAllString(settings, " ")) {
		named = append(named, strings.FieldsFunc(text, func(r rune) bool { return r == ':' || r == '/' })...)
	}
	declares := func(dir string) bool {
		return slices.Contains(named, path.Base(dir)) && !f.at(dir).hasAny("settings.gradle", "settings.gradle.kts")
	}
	return recipe{
		image:           image,
		setup:           program + " help && (" + program + " --continue test --tests none || true)",
		check:           program + " --offline --continue cleanTest test --no-build-cache",
		env:             map[string]string{"GRADLE_USER_HOME": "/opt/gradle-home"}, // the image's is a VOLUME, and would not be kept
		hasTests:        f.hasJavaTests(),
		name:            f.dir,
		needs:           needs,
		declares:        declares,
		covers:          func(p *project) bool { return declares(p.dir) },
		installsMembers: true,
	}
}

func (f folder) gradleScript() string { return f.text("build.gradle") + f.text("build.gradle.kts") }

// gradleToolchain is the JDK that the build's script asks for, or else one of its subprojects' or conventions'.
func (f folder) gradleToolchain() string {
	const asked = `(?:JavaLanguageVersion\.of|jvmToolchain)\s*\(\s*(\d+)`
	if own := first(asked, f.gradleScript()); own != "" {
		return own
	}
	for _, file := range f.files() {
		isScript := strings.HasSuffix(file, ".gradle") || strings.HasSuffix(file, ".gradle.kts")
		if !isScript || hasFolder(relative(file, f.dir), slices.Concat(dataFolders, sampleFolders)) {
			continue
		}
		if jdk := first(asked, f.view.Text(file)); jdk != "" {
			return jdk
		}
	}
	return ""
}
