package project

import (
	"cmp"
	"strconv"
)

// jdk is the long-term release that serves a project: the one that it pins, or the first that can build for its target.
func (f folder) jdk(target string) string {
	wanted, err := strconv.Atoi(cmp.Or(f.declared(".java-version", `^(?:1\.)?(\d+)`), f.declared(".sdkmanrc", `(?m)^java=(\d+)`), f.pinned("java", `\d+`)))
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

func maven(f folder) guess {
	if !f.has("pom.xml") {
		return guess{}
	}
	target := f.declared("pom.xml", `<(?:maven\.compiler\.(?:release|source|target)|java\.version|release|source)>\s*(?:1\.)?(\d+)\s*<`)
	mvn := "mvn -B"
	if f.has("mvnw") {
		mvn = "sh mvnw -B"
	}
	// Surefire downloads its runner only once it has found test classes, so setup selects them all and none of their methods.
	return guess{
		image: "maven:3-eclipse-temurin-" + f.jdk(target), check: mvn + " -o test",
		setup: mvn + " -ntp test '-Dtest=*Test#none' -Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false -Dmaven.test.failure.ignore -Dmaven.compiler.failOnError=false",
	}
}

func gradle(f folder) guess {
	script := f.text("build.gradle") + f.text("build.gradle.kts")
	if script == "" && !f.has("settings.gradle") && !f.has("settings.gradle.kts") {
		return guess{}
	}
	// A toolchain must be there in that very version.
	jdk := cmp.Or(first(`(?:JavaLanguageVersion\.of|jvmToolchain)\s*\(\s*(\d+)`, script), f.jdk(first(`sourceCompatibility\s*=?\s*(?:JavaVersion\.VERSION_|["'])?(?:1[._])?(\d+)`, script)))
	image, program := "gradle:jdk"+jdk, "gradle --no-daemon"
	if f.has("gradlew") {
		image, program = "eclipse-temurin:"+jdk+"-jdk", "sh gradlew --no-daemon"
	}
	return guess{
		image: image, check: program + " --offline --continue cleanTest test --no-build-cache",
		setup: program + " help && (" + program + " --continue test --tests none || true)",
		env:   map[string]string{"GRADLE_USER_HOME": "/opt/gradle-home"}, // the image's is a VOLUME, and would not be kept
	}
}
