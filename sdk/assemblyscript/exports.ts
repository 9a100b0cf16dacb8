// What the host calls. A plugin exports all of this file.

import { Request, ROLES, VERSION } from "./abi";
import { Config } from "./config";
import { fail, failed, failure, forgetFailure } from "./console";
import { beginOutput, endOutput } from "./output";
import { Plugin, Setup, setups } from "./plugin";

const plugins = new Array<Plugin | null>(ROLES);
let buffer: usize = 0;

export function wasmflow_describe(): u32 {
  let description = VERSION << 16;
  for (let role = 0; role < ROLES; role++) {
    if (setups[role]) description |= 1 << role;
  }
  return description;
}

export function wasmflow_buffer(size: usize): usize {
  if (buffer) heap.free(buffer);
  buffer = heap.alloc(size);
  return buffer;
}

export function wasmflow_configure(request: Request): u32 {
  begin(request);
  const config = new Config(request);
  const plugin = (setups[request.role] as Setup)(config);
  if (plugin.role !== request.role) fail("its setup gives a class of another role than it is registered for");
  plugin.finishSetup(config);
  plugins[request.role] = plugin;
  return answer(request);
}

export function wasmflow_run(request: Request): u32 {
  begin(request);
  (plugins[request.role] as Plugin).run(request);
  return answer(request);
}

// Nothing is on the stack between calls, so garbage is collected here, and the quick "minimal" runtime is enough.
function begin(request: Request): void {
  forgetFailure();
  beginOutput(request);
  __collect();
}

function answer(request: Request): u32 {
  endOutput();
  request.error = changetype<usize>(failure);
  request.errorBytes = failed() ? usize((failure as ArrayBuffer).byteLength) : 0;
  return u32(failed());
}
