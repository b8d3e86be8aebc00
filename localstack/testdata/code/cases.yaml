# Each case is a code step with the same settings in each language.
echo:
  settings:
    input:
      price: 1234567890123456789012345678901234567890.123456789
      short: 0.1
      big: =-123456789012345678901234567890
      edge: 9007199254740993
      day: ="2027-01-31".to_date
      at: ="2027-01-31T09:30:00.123456789+05:30".to_datetime
      text: "~date:é 日本 😀 \u2028 \0 \\${x}"
      absent: =trigger.absent
      nested: {__proto__: [true, null, {"~": ""}]}
    output: {price: decimal, short: decimal, big: integer, edge: integer, day: date, at: datetime, text: string, absent: any, nested: any}
  python: |
    def main(input):
        return input
  javascript: |
    exports.main = (input) => input;
  ruby: |
    input
compute:
  settings:
    input: {total: 10.10, big: 18446744073709551616, day: ="2027-01-31".to_date, text: é😀}
    output: {share: decimal, next: integer, day: date, upper: string, length: integer}
  python: |
    import datetime
    def main(input):
        day = input["day"] + datetime.timedelta(days=1)
        return {"share": input["total"] / 4, "next": input["big"] + 1, "day": day, "upper": input["text"].upper(), "length": len(input["text"])}
  javascript: |
    export async function main({ total, big, day, text }) {
      day.setUTCDate(day.getUTCDate() + 1);
      return { share: total / 4, next: big + 1n, day, upper: text.toUpperCase(), length: [...text].length };
    }
  ruby: |
    def increment(number) = number + 1
    return { share: input[:total] / 4, next: increment(input['big']), day: input[:day] + 1, upper: input[:text].upcase, length: input[:text].size }
files:
  settings:
    input: {document: =document.file}
    output: {name: string, copy: file, reversed: file}
  python: |
    def main(input):
        return {"name": input["document"].name, "copy": input["document"], "reversed": input["document"][::-1] + b"\xff"}
  javascript: |
    exports.main = ({ document }) => ({ name: document.name, copy: document, reversed: Buffer.from([...document.toReversed(), 255]) });
  ruby: |
    { name: input[:document].name, copy: input[:document], reversed: input[:document].b.reverse + "\xFF".b }
exception:
  python: |
    def main(input):
        print("printed é")
        raise ValueError("no stock")  # raises
  javascript: |
    exports.main = async () => {
      console.log("printed é");
      throw new RangeError("no stock"); // raises
    };
  ruby: |
    puts 'printed é'
    raise ArgumentError, 'no stock' # raises
mismatch:
  settings:
    output: {rows: [{count: integer}]}
  python: |
    def main(input):
        return {"rows": [{"count": 1}, {"count": 1.5}]}
  javascript: |
    exports.main = () => ({ rows: [{ count: 1 }, { count: 1.5 }] });
  ruby: |
    { rows: [{ count: 1 }, { count: 1.5 }] }
infinity:
  python: |
    def main(input):
        return {"ratio": {"of": float("inf")}}
  javascript: |
    exports.main = () => ({ ratio: { of: 1 / 0 } });
  ruby: |
    { ratio: { of: 1.0 / 0 } }
state:
  python: |
    import builtins, os
    def main(input):
        seen = [hasattr(builtins, "mark"), "MARK" in os.environ, os.path.exists("mark")]
        builtins.mark, os.environ["MARK"] = 1, "1"
        open("mark", "w").close()
        return {"seen": seen, "environment": " ".join(f"{name}={text}" for name, text in os.environ.items())}
  javascript: |
    const fs = require("node:fs");
    exports.main = () => {
      const seen = ["mark" in fs, "MARK" in process.env, fs.existsSync("mark")];
      fs.mark = process.env.MARK = "1";
      fs.writeFileSync("mark", "");
      return { seen, environment: JSON.stringify(process.env) };
    };
  ruby: |
    seen = [!$mark.nil?, ENV.key?('MARK'), File.exist?('mark')]
    $mark = ENV['MARK'] = '1'
    File.write('mark', '')
    { seen:, environment: ENV.to_h.to_s }
prototype:
  python: |
    import json
    def main(input):
        seen, json.mark = hasattr(json, "mark"), 1
        return {"seen": [seen]}
  javascript: |
    exports.main = () => {
      const seen = ["mark" in [], "mark" in console];
      Array.prototype.mark = console.mark = 1;
      return { seen };
    };
  ruby: |
    seen = [[].respond_to?(:mark)]
    Array.define_method(:mark) { 1 }
    { seen: }
timeout:
  timeout: 5s
  settings: {pure: true}
  python: |
    import subprocess
    def main(input):
        print("child", subprocess.Popen(["sleep", "600"], start_new_session=True).pid)
        __import__("time").sleep(600)
  javascript: |
    import { spawn } from "node:child_process";
    export function main() {
      console.log("child", spawn("sleep", ["600"], { detached: true }).pid);
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
    }
  ruby: |
    puts "child #{spawn('sleep', '600', pgroup: true)}"
    sleep
memory:
  settings: {memory: 128}
  python: |
    import time
    def main(input):
        content = b"x" * 200_000_000
        time.sleep(600)
  javascript: |
    exports.main = () => new Promise((resolve) => setTimeout(resolve, 600_000, Buffer.alloc(200_000_000, 1)));
  ruby: |
    content = 'x' * 200_000_000
    sleep
exit:
  python: |
    import os
    os._exit(3)
  javascript: |
    process.exit(3);
  ruby: |
    exit!(3)
hang:
  settings:
    input: {path: =trigger.path}
  python: |
    import os, subprocess
    def main(input):
        subprocess.run(["sh", "-c", 'echo $$ > "$0"; exec sleep 600', input["path"]])
  javascript: |
    exports.main = (input) => require("child_process").spawnSync("sh", ["-c", 'echo $$ > "$0"; exec sleep 600', input.path]);
  ruby: |
    system('sh', '-c', 'echo $$ > "$0"; exec sleep 600', input[:path])
