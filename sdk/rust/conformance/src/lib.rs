//! This is the Rust form of the conformance plugin, which abi/vectors/README.md describes.

mod window;

use wasmflow::{
    Config, Context, Field, Format, Map, Migration, Output, Process, Record, Result, StateFormat,
    Time, Timer, Value, WHOLE_RECORD, Watermark,
};

wasmflow::export! {
    format: |_| Ok(Commas),
    time: Fields::new,
    watermark: Generator::new,
    any_window: window::choose,
    map: Mapper::new,
    process: Fields::new,
}

fn obey(order: &[u8]) -> Result {
    match order {
        b"error" => Err("asked to fail".into()),
        b"panic" => panic!("asked to panic"),
        b"loop" => loop {
            std::hint::spin_loop();
        },
        _ => Ok(()),
    }
}

/// The two that every role but format reads first.
struct Fields {
    v: Field,
    order: Field,
}

impl Fields {
    fn new(config: &Config) -> Result<Self> {
        let name = config.get::<Option<String>>("field")?.unwrap_or("v".into());
        Ok(Self { v: config.field(name), order: config.field("do") })
    }

    fn obey(&self, record: &Record) -> Result {
        obey(record.bytes(&self.order))
    }
}

struct Commas;

impl Format for Commas {
    fn decode(&self, input: &[u8], out: &mut Output) -> Result {
        for piece in input.split(|&byte| byte == b',').filter(|piece| !piece.is_empty()) {
            out.emit();
            out.set("text", String::from_utf8_lossy(piece));
            out.set("bytes", piece.len());
            obey(piece)?;
        }
        Ok(())
    }
}

impl Time for Fields {
    fn time(&self, record: &Record) -> Result<i64> {
        let time = match record.get(&self.v) {
            Value::Absent => record.clock(),
            _ => record.int(&self.v)?,
        };
        self.obey(record).and(Ok(time))
    }
}

wasmflow::plain! {
    struct Progress { highest: i64, records: i64 }
}

struct Generator {
    fields: Fields,
    bound: i64,
}

impl Generator {
    fn new(config: &Config) -> Result<Self> {
        Ok(Self { fields: Fields::new(config)?, bound: config.get("bound_ms")? })
    }
}

impl Watermark for Generator {
    type State = Progress;
    const FORMAT: StateFormat<Progress> = StateFormat::new("highest-count", 1);

    fn observe(&self, progress: &mut Progress, record: &Record) -> Result<Option<i64>> {
        progress.records += 1;
        if progress.records == 1 || record.time() > progress.highest {
            progress.highest = record.time();
        }
        self.fields.obey(record).and(Ok(record.int(&self.fields.v).ok()))
    }

    fn poll(&self, progress: &mut Progress, clock: i64) -> Option<i64> {
        Some(if progress.records == 0 { clock } else { progress.highest - self.bound - 1 })
    }
}

struct Mapper {
    fields: Fields,
    whole: Field,
    settings: [(&'static str, Value<'static>); 5],
}

impl Mapper {
    fn new(config: &Config) -> Result<Self> {
        let settings = [
            ("text", config.get::<Option<String>>("text")?.unwrap_or_default().into()),
            ("number", config.get::<Option<i64>>("nested.list.1")?.unwrap_or_default().into()),
            ("ratio", config.get::<Option<f64>>("ratio")?.unwrap_or_default().into()),
            ("flag", config.get::<Option<bool>>("flag")?.unwrap_or_default().into()),
            ("nested", config.get::<Value>("nested")?.or_null()),
        ];
        Ok(Self { fields: Fields::new(config)?, whole: config.field(WHOLE_RECORD), settings })
    }
}

fn kind(value: &Value) -> i64 {
    match value {
        Value::Absent => 0,
        Value::Null => 1,
        Value::Bool(_) => 2,
        Value::Int(_) => 3,
        Value::Float(_) => 4,
        Value::BigInt(_) => 5,
        Value::Text(_) => 6,
        Value::Array(_) => 7,
        Value::Object(_) => 8,
    }
}

impl Map for Mapper {
    fn map(&self, record: &Record, out: &mut Output) -> Result {
        let v = &self.fields.v;
        match record.bytes(&self.fields.order) {
            b"drop" => {}
            b"amend" => {
                out.pass();
                out.set("v", 1);
                out.remove("do");
                out.set("v", 2);
            }
            b"copy" => {
                out.emit_json(str::from_utf8(record.bytes(&self.whole))?);
                out.emit();
                out.pass();
            }
            b"parse" => out.emit_json(str::from_utf8(record.bytes(v))?),
            b"echo" => {
                out.set("kind", kind(&record.get(v)));
                out.set("value", record.get(v).or_null());
                out.set("time", record.time());
            }
            b"config" => {
                for (name, value) in &self.settings {
                    out.set(*name, value.clone());
                }
            }
            _ => out.pass(),
        }
        self.fields.obey(record)
    }
}

const TEXT: StateFormat<Vec<u8>> = StateFormat::new("text", 2).migrating(&[Migration {
    name: "text",
    version: 1,
    convert: |old| obey(old).and(Ok(old.repeat(2))),
}]);

fn report(event: &str, time: i64, text: &[u8], context: &mut Context) {
    for (name, value) in context.key() {
        context.set(name.into_owned(), value.or_null());
    }
    let (watermark, clock) = (context.watermark, context.clock);
    context.set("event", event);
    context.set("time", time);
    context.set("watermark", watermark);
    context.set("clock", clock);
    context.set("state", String::from_utf8_lossy(text));
}

impl Process for Fields {
    type State = Vec<u8>;
    const FORMAT: StateFormat<Vec<u8>> = TEXT;

    fn record(&self, text: &mut Vec<u8>, record: &Record, context: &mut Context) -> Result {
        text.extend(record.bytes(&self.v));
        match record.bytes(&self.order) {
            b"report" => report("record", record.time(), text, context),
            b"clear" => text.clear(),
            b"delete" => {
                context.delete_timer(Timer::Event(record.time()));
                context.delete_timer(Timer::Clock(context.clock));
            }
            _ => {
                context.pass();
                context.set_timer(Timer::Event(record.time() + 10));
                context.set_timer(Timer::Clock(context.clock + 10));
            }
        }
        self.obey(record)
    }

    fn timer(&self, text: &mut Vec<u8>, timer: Timer, context: &mut Context) -> Result {
        match timer {
            Timer::Event(time) => report("event timer", time, text, context),
            Timer::Clock(time) => report("clock timer", time, text, context),
        }
        obey(text)
    }
}
