import { Config, Field, fail, Record } from "..";

export function obey(order: string): void {
  if (order === "error") fail("asked to fail");
  if (order === "panic") throw new Error("asked to panic");
  while (order === "loop") {}
}

/** The two that every role but format reads first. */
export class Fields {
  v: Field;
  order: Field;

  constructor(config: Config) {
    this.v = config.field(config.has("field") ? config.text("field") : "v");
    this.order = config.field("do");
  }

  obey(record: Record): void {
    obey(record.get(this.order).text);
  }
}

/** A state that varies in size. */
export class Text {
  text: string = "";

  static declareFormat(config: Config): void {
    config.stateFormat("text", 2);
    config.migratesFrom("text", 1);
  }

  encode(): ArrayBuffer {
    return String.UTF8.encode(this.text);
  }

  decode(bytes: ArrayBuffer): void {
    this.text = String.UTF8.decode(bytes);
  }

  migrate(old: ArrayBuffer): void {
    this.decode(old);
    obey(this.text);
    this.text += this.text;
  }
}
