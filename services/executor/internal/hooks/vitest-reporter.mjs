// Makes Vitest write JUnit XML to the pipe beside this file.
// A reporter on the command line displaces those of the project's settings, so this one starts them too.
import { createRequire } from "node:module";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const pipe = fileURLToPath(new URL("junit.xml", import.meta.url));
const home = String(process.env.GREENLIGHT_VITEST);
const require = createRequire(import.meta.url);

/** @returns {Promise<Record<string, any>>} Vitest's own reporters, by name */
async function builtInReporters() {
  const { exports } = require(path.join(home, "package.json"));
  const entry = exports["./reporters"] || exports["./node"];
  const module = await import(pathToFileURL(path.join(home, entry.import || entry.default)).href);
  return module.ReportersMap;
}

/**
 * @param {any} vitest
 * @param {Record<string, any>} builtIn
 * @param {any} setting a reporter, its name, or its name and options
 */
async function create(vitest, builtIn, setting) {
  const [name, options = {}] = [setting].flat();
  if (typeof name !== "string") {
    return name;
  }
  if (name in builtIn) {
    return new builtIn[name](options);
  }
  const id = name === "html" ? "@vitest/ui/reporter" : name;
  const module = await (vitest.import ? vitest.import(id) : vitest.runner.executeId(id));
  return new module.default(options);
}

/** @param {any} vitest */
async function displacedSettings(vitest) {
  if (process.argv.filter((argument) => argument.startsWith("--reporter")).length > 1) {
    return []; // the check's own command displaces them
  }
  let { config } = vitest.vite || vitest.server;
  if (config.test?.reporters === vitest.config.reporters) {
    // From version 5 on, Vitest keeps only the outcome, so the file is read again.
    const vite = await import(pathToFileURL(require.resolve("vite", { paths: [home] })).href);
    const file = config.configFile && (await vite.loadConfigFromFile({ command: "serve", mode: config.mode }, config.configFile));
    config = file ? file.config : {};
  }
  const settings = [config.test?.reporters ?? []].flat();
  return settings.length > 0 ? settings : ["default"];
}

export default class Reporter {
  /** @param {any} vitest */
  async onInit(vitest) {
    const builtIn = await builtInReporters();
    const settings = await displacedSettings(vitest);
    const own = await Promise.all(settings.map((setting) => create(vitest, builtIn, setting)));
    const junit = new builtIn.junit({}); // version 1 has no default for its options
    const config = { ...vitest.config, outputFile: pipe };
    const silent = Object.create(vitest.logger, { log: { value: () => {} } }); // a check may parse what Vitest prints
    await junit.onInit(Object.create(vitest, { config: { value: config }, logger: { value: silent } }));
    await Promise.all(own.map((reporter) => reporter.onInit?.(vitest)));
    vitest.reporters.push(...own, junit);
  }
}
