// Runs JavaScript code steps. Package codepool describes the protocol.
//
// Code that uses only the language runs in a context that a reset replaces. Code that may
// reach Node.js's own objects runs in the main realm, and a reset then ends the process.
"use strict";

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const util = require("node:util");
const vm = require("node:vm");

/** @typedef {{file: string, source: string, check: boolean, input: unknown}} Request */
/** @typedef {ReturnType<typeof installCodec>} Codec */

const [delimiter, projectDirectory, workingDirectory] = process.argv.slice(2);
const writeOutput = process.stdout.write.bind(process.stdout);

/**
 * Defines the class Decimal, and returns the functions that convert values from and to the protocol's JSON.
 * Its text is evaluated in each realm, so it may use only its own names and the language's.
 */
function installCodec() {
  const { parse, stringify } = JSON;

  /** A decimal with more digits than a number holds. Arithmetic on it throws, since that would round it. */
  class Decimal {
    /** @param {string} text */
    constructor(text) {
      this.text = String(text);
    }

    /** @param {string} hint */
    [Symbol.toPrimitive](hint) {
      if (hint === "string") return this.text;
      throw new RangeError(`a number would round the decimal ${this.text}; use String(value) for its exact digits`);
    }

    toString() {
      return this.text;
    }

    toJSON() {
      return this.text;
    }
  }
  Object.assign(globalThis, { Decimal });

  /**
   * A Date has no nanoseconds and no offset, so an unchanged input is returned as its original text.
   * @type {WeakMap<Date, {time: number, encoded: string}>}
   */
  const inputDates = new WeakMap();

  /** @param {string} text */
  function decodeDecimal(text) {
    const number = Number(text);
    /** @param {string} digits */
    const trimZeros = (digits) => digits.replace(/e.*|[-.]/g, "").replace(/^0+|0+$/g, "");
    const isExact = Math.abs(number) <= Number.MAX_SAFE_INTEGER && trimZeros(String(number)) === trimZeros(text);
    return isExact ? number : new Decimal(text);
  }

  /** @param {string} encoded */
  function decodeTagged(encoded) {
    const separatorIndex = encoded.indexOf(":");
    const text = encoded.slice(separatorIndex + 1);
    switch (encoded.slice(1, separatorIndex)) {
      case "integer":
        return BigInt(text);
      case "decimal":
        return decodeDecimal(text);
      case "date":
      case "datetime": {
        const date = new Date(text);
        inputDates.set(date, { time: date.getTime(), encoded });
        return date;
      }
      case "binary":
        return Buffer.from(text, "base64");
      case "file": {
        const [name, contentType, content] = text.split(":").map((part) => Buffer.from(part, "base64"));
        return Object.assign(content, { name: String(name), content_type: String(contentType) });
      }
      default:
        return text;
    }
  }

  /** @type {(value: any) => any} */
  function decodeValue(value) {
    if (typeof value === "string") return value.startsWith("~") ? decodeTagged(value) : value;
    if (typeof value === "object" && value !== null) {
      for (const key of Object.keys(value)) value[key] = decodeValue(value[key]);
    }
    return value;
  }

  /** @param {number} number */
  function encodeNumber(number) {
    if (Math.abs(number) <= Number.MAX_SAFE_INTEGER) return number;
    return Number.isFinite(number)
      ? `~invalid:${number} is too large to be exact as a number; return a BigInt or a Decimal`
      : `~invalid:${number} is not a finite number`;
  }

  /** @param {Uint8Array & {name?: string, content_type?: string}} bytes */
  function encodeBytes(bytes) {
    if (bytes.name === undefined) return `~binary:${bytes.toBase64()}`;
    const metadata = [bytes.name, bytes.content_type ?? ""].map((text) => Buffer.from(text).toString("base64"));
    return `~file:${metadata.join(":")}:${bytes.toBase64()}`;
  }

  /** @param {Date} date */
  function encodeDate(date) {
    const original = inputDates.get(date);
    if (original?.time === date.getTime()) return original.encoded;
    return Number.isNaN(date.getTime()) ? "~invalid:it is an invalid Date" : `~datetime:${date.toISOString()}`;
  }

  /** @type {(value: any) => any} */
  function encodeObject(value) {
    if (Array.isArray(value) || value instanceof Set) return Array.from(value, encodeValue);
    if (value instanceof Decimal) return `~decimal:${value.text}`;
    if (value instanceof Date) return encodeDate(value);
    if (value instanceof Uint8Array) return encodeBytes(value);
    if (value instanceof Map) return encodeObject(Object.fromEntries(value));
    const className = Object.prototype.toString.call(value).slice("[object ".length, -1);
    if (className === "Temporal.PlainDate") return `~date:${value}`;
    if (className === "Temporal.Instant") return `~datetime:${value}`;
    if (className === "Temporal.ZonedDateTime") return `~datetime:${value.toString({ timeZoneName: "never" })}`;
    if (typeof value.toJSON === "function") return encodeValue(value.toJSON());
    if (className !== "Object") return `~invalid:Tadka has no value for the JavaScript class ${className}`;
    const fields = Object.entries(value).filter(([, field]) => field !== undefined);
    return Object.fromEntries(fields.map(([name, field]) => [name, encodeValue(field)]));
  }

  /** @type {(value: any) => any} */
  function encodeValue(value) {
    switch (typeof value) {
      case "string":
        return value.startsWith("~") ? `~string:${value}` : value;
      case "number":
        return encodeNumber(value);
      case "bigint":
        return `~integer:${value}`;
      case "boolean":
        return value;
      case "undefined":
      case "object":
        return value === undefined || value === null ? null : encodeObject(value);
      default:
        return `~invalid:Tadka has no value for a JavaScript ${typeof value}`;
    }
  }

  return {
    /** @param {string} line */
    decodeInput: (line) => decodeValue(parse(line).input),
    /** @param {unknown} result */
    encodeResult: (result) => stringify(encodeValue(result)),
    createModule: () => ({ exports: {} }),
  };
}

const codecScript = new vm.Script(`(${installCodec})()`);
const consoleScript = new vm.Script(`(print) => {
  for (const name of ["log", "info", "warn", "error", "debug", "dir", "table", "trace"]) console[name] = (...values) => void print(values);
}`);

/** @returns {{context: vm.Context | undefined, codec: Codec}} */
function createRealm() {
  const context = vm.createContext(vm.constants.DONT_CONTEXTIFY);
  consoleScript.runInContext(context)((/** @type {unknown[]} */ values) => writeOutput(`${util.format(...values)}\n`));
  return { context, codec: codecScript.runInContext(context) };
}

let realm = createRealm();
/** @type {typeof realm | undefined} */
let mainRealm;

const nodeNames = Object.getOwnPropertyNames(globalThis).filter((name) => !(name in /** @type {object} */ (realm.context)));
const nodeNamePattern = new RegExp(`\\b(${["require", "import", "globalThis", ...nodeNames].join("|")})\\b|\\bfrom\\s*["']`);

/** @param {Request} request @param {string} line */
function selectRealm(request, line) {
  if (request.check || !(nodeNamePattern.test(request.source) || /"~(file|binary):/.test(line))) return realm;
  mainRealm ??= { context: undefined, codec: installCodec() };
  return mainRealm;
}

/**
 * Compiles source as CommonJS, or else as an ES module. The function that it returns evaluates it, and gives its exports.
 * @param {string} source @param {string} filename @param {typeof realm} target
 * @returns {() => Promise<any>}
 */
function compileSource(source, filename, { context, codec }) {
  const importModuleDynamically = vm.constants.USE_MAIN_CONTEXT_DEFAULT_LOADER;
  try {
    const parameters = ["exports", "module", "require", "__filename", "__dirname"];
    const evaluate = vm.compileFunction(source, parameters, { filename, parsingContext: context, importModuleDynamically });
    return async () => {
      const module = codec.createModule();
      evaluate.call(module.exports, module.exports, module, context ? undefined : createRequire(filename), filename, path.dirname(filename));
      return module.exports;
    };
  } catch (error) {
    if (!/^\s*(import|export)\b/m.test(source)) throw error;
  }
  /** @param {string} specifier @returns {Promise<any>} */
  const importModule = (specifier) => vm.runInThisContext("(name) => import(name)", { filename, importModuleDynamically })(specifier);
  const module = compileModule(source, filename, context, importModule);
  return async () => {
    await module.link(async (specifier) => {
      const namespace = await importModule(specifier);
      return new vm.SyntheticModule(Object.keys(namespace), function () {
        for (const [name, value] of Object.entries(namespace)) this.setExport(name, value);
      });
    });
    await module.evaluate();
    return module.namespace;
  };
}

/**
 * @param {string} source @param {string} filename @param {vm.Context | undefined} context
 * @param {(specifier: string) => Promise<any>} importModuleDynamically
 */
function compileModule(source, filename, context, importModuleDynamically) {
  try {
    return new vm.SourceTextModule(source, {
      identifier: filename,
      context,
      importModuleDynamically,
      initializeImportMeta: (meta) => Object.assign(meta, { url: pathToFileURL(filename).href, filename, dirname: path.dirname(filename) }),
    });
  } catch (error) {
    // Only the command reports the line of a module's syntax error.
    const { stderr } = spawnSync(process.execPath, ["--check", "--input-type=module"], { input: source, encoding: "utf8" });
    throw Object.assign(/** @type {Error} */ (error), { stack: stderr.replace("[stdin]", () => filename) });
  }
}

/** @param {Request} request @param {string} line @param {string} filename */
async function runRequest(request, line, filename) {
  const target = selectRealm(request, line);
  const evaluate = compileSource(request.source, filename, target);
  if (request.check) return "null";
  if (target === mainRealm) process.chdir(workingDirectory);
  const { main } = await evaluate();
  if (typeof main !== "function") throw new TypeError("the code must set exports.main to a function, or export the function main");
  return target.codec.encodeResult(await main(target.codec.decodeInput(line)));
}

/** @param {any} error @param {string} filename */
function describeException(error, filename) {
  if (!util.types.isNativeError(error) && !(error instanceof Error)) return { class: "Error", message: util.format(error), line: 0 };
  const stack = String(error.stack).split("\n").filter((frame) => !frame.includes(__filename)).join("\n");
  const line = Number(new RegExp(`${RegExp.escape(filename)}:(\\d+)`).exec(stack)?.[1] ?? 0);
  if (line > 0 && !stack.startsWith(filename)) writeOutput(`${stack}\n`);
  return { class: String(error.name), message: String(error.message).toWellFormed(), line };
}

/** @param {string} kind @param {string} payload */
function sendFrame(kind, payload) {
  return new Promise((resolve) => writeOutput(`\n${delimiter} ${kind} ${Buffer.byteLength(payload)}\n${payload}${delimiter}`, resolve));
}

const readBuffer = Buffer.allocUnsafe(1 << 16);

/** Returns the next line, or "" at the end of the input. It blocks the event loop, so no timer runs between requests. */
function readLine() {
  const chunks = [];
  for (;;) {
    const byteCount = fs.readSync(0, readBuffer);
    chunks.push(Buffer.from(readBuffer.subarray(0, byteCount)));
    if (byteCount === 0 || readBuffer[byteCount - 1] === 0x0a) return Buffer.concat(chunks).toString();
  }
}

async function serveRequests() {
  await sendFrame("ready", "");
  for (let line = readLine(); line !== "" && !(line === "\n" && mainRealm); line = readLine()) {
    if (line === "\n") {
      realm = createRealm();
      await sendFrame("ready", "");
      continue;
    }
    /** @type {Request} */
    const request = JSON.parse(line);
    const filename = path.join(projectDirectory, request.file);
    // An exception in a callback, or an unhandled rejection, fails the run too.
    const { promise: uncaught, reject } = Promise.withResolvers();
    process.removeAllListeners("uncaughtException").on("uncaughtException", reject);
    await Promise.race([runRequest(request, line, filename), uncaught]).then(
      (result) => sendFrame("result", result),
      (error) => sendFrame("exception", JSON.stringify(describeException(error, filename))),
    );
  }
  process.exit(0);
}

process.on("beforeExit", () => {
  writeOutput("main returned a promise that never settles\n");
  process.exit(1);
});
void serveRequests();
