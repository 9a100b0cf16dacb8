import { copyOf, Event, Kind, Op, Request, ROLES, Role, Span, Tag } from "./abi";
import { Config } from "./config";
import { fail, failed } from "./console";
import { add, keep } from "./output";
import { valueAt } from "./record";

/** A role that has its config. Extend one of the roles' classes, not this. */
export abstract class Plugin {
  constructor(readonly role: Role) {}

  /** Adds what the role's class needs to what its setup declared. */
  finishSetup(_config: Config): void {}

  abstract run(request: Request): void;
}

export type Setup = (config: Config) => Plugin;

export const setups = new Array<Setup | null>(ROLES);

/** Gives the module a role. Call it at the top level, once for each role. */
export function register(role: Role, setup: Setup): void {
  assert(!setups[role], "a role is registered twice");
  setups[role] = setup;
}

/** Walks a request's events. It stops at a failure, and tells the host which event to blame. */
// biome-ignore lint/complexity/noStaticOnlyClass: TypeScript's tools refuse @inline on a function.
export class Batch {
  @inline static has(request: Request, index: usize): bool {
    if (failed()) return false;
    request.at = index;
    return index < request.count;
  }

  @inline static event(request: Request, index: usize): Event {
    return changetype<Event>(request.items + index * request.stride);
  }
}

/** The count of a slot whose address is an index into the open states. */
const OPEN = usize.MAX_VALUE;

/**
 * A role whose state is an S.
 *
 * An @unmanaged S has numbers alone. It is used in place, at no cost, and starts as zeros. Its bytes are those of the
 * same struct in C, less any padding at the end. Any other S starts as `new S()`, and has the methods
 * `encode(): ArrayBuffer` and `decode(bytes: ArrayBuffer): void`, which run once a batch. One that encodes to no
 * bytes takes no room.
 */
export abstract class Stateful<S> extends Plugin {
  private open: S[] = [];
  private slots: Span[] = [];

  /** Fills in a new state. format counts the calls of Config.migratesFrom, from 0. */
  migrate(_state: S, _old: ArrayBuffer, _format: i32): void {
    fail("it declares a migration, but has no migrate method");
  }

  finishSetup(_config: Config): void {
    if (!isManaged<S>()) add(Tag.StateSize, "", Kind.Int, max<usize>(offsetof<S>(), 1));
  }

  @inline protected stateAt(address: usize): S {
    if (!isManaged<S>()) return changetype<S>(address);
    const slot = changetype<Span>(address);
    if (slot.count !== OPEN) {
      this.slots.push(slot);
      slot.address = this.open.push(this.copyAt(address)) - 1;
      slot.count = OPEN;
    }
    return this.open[i32(slot.address)];
  }

  /** Returns a state that shares nothing with the one which is kept, so that merge may take parts of it. */
  @inline protected copyAt(address: usize): S {
    if (isManaged<S>()) {
      const slot = changetype<Span>(address);
      const state = instantiate<S>();
      const bytes =
        slot.count === OPEN ? this.open[i32(slot.address)].encode() : copyOf(slot.address, slot.count).buffer;
      if (bytes.byteLength > 0) state.decode(bytes);
      return state;
    } else {
      return changetype<S>(address);
    }
  }

  protected runOther(event: Event): void {
    if (event.op === Op.Migrate) {
      this.migrate(this.stateAt(event.state), valueAt(event, 0).bytes.buffer, i32(event.argument));
    }
  }

  /** Hands back the states that the call opened. */
  protected close(): void {
    if (isManaged<S>()) {
      for (let i = 0; i < this.open.length && !failed(); i++) {
        const bytes = this.open[i].encode();
        this.slots[i].address = keep(bytes);
        this.slots[i].count = bytes.byteLength;
      }
      this.open = [];
      this.slots.length = 0;
    }
  }
}
