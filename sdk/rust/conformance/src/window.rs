use std::ops::Range;

use wasmflow::{
    AnyWindow, Config, Migration, Output, Record, Result, State, StateFormat, WholeWindow, Window,
};

use crate::{Fields, TEXT, obey};

pub fn choose(config: &Config) -> Result<AnyWindow> {
    let fields = Fields::new(config)?;
    Ok(match config.get::<Option<String>>("kind")?.as_deref() {
        Some("varying") => AnyWindow::incremental(Varying(fields)),
        Some("whole") => AnyWindow::whole(Whole(fields)),
        _ => AnyWindow::incremental(Fixed(fields)),
    })
}

wasmflow::plain! {
    struct Total { count: i64, sum: i64 }
}

fn widen(old: &[u8]) -> Result<Total> {
    let [count, sum] = <[i32; 2]>::decode(old)?.map(i64::from);
    Ok(Total { count, sum })
}

struct Fixed(Fields);

impl Window for Fixed {
    type State = Total;
    const FORMAT: StateFormat<Total> = StateFormat::new("count-sum", 2).migrating(&[Migration {
        name: "count-sum",
        version: 1,
        convert: widen,
    }]);

    fn add(&self, total: &mut Total, record: &Record) -> Result {
        self.merge(total, &Total { count: 1, sum: record.int(&self.0.v)? })?;
        self.0.obey(record)
    }

    fn merge(&self, total: &mut Total, other: &Total) -> Result {
        total.count += other.count;
        total.sum += other.sum;
        Ok(())
    }

    fn result(&self, total: &Total, window: Range<i64>, out: &mut Output) -> Result {
        out.set("count", total.count);
        out.set("sum", total.sum);
        out.set("start", window.start);
        out.set("end", window.end);
        Ok(())
    }
}

struct Varying(Fields);

impl Window for Varying {
    type State = Vec<u8>;
    const FORMAT: StateFormat<Vec<u8>> = TEXT;

    fn add(&self, text: &mut Vec<u8>, record: &Record) -> Result {
        text.extend(record.bytes(&self.0.v));
        self.0.obey(record)
    }

    fn merge(&self, text: &mut Vec<u8>, other: &Vec<u8>) -> Result {
        text.extend(other);
        obey(text)
    }

    fn result(&self, text: &Vec<u8>, _: Range<i64>, out: &mut Output) -> Result {
        out.set("text", String::from_utf8_lossy(text));
        obey(text)
    }
}

struct Whole(Fields);

impl WholeWindow for Whole {
    fn check(&self, record: &Record) -> Result {
        if record.get(&self.0.v).is_null() { Err("no value".into()) } else { self.0.obey(record) }
    }

    fn result(&self, records: &[&Record], window: Range<i64>, out: &mut Output) -> Result {
        let text: Vec<u8> = records.iter().flat_map(|r| r.bytes(&self.0.v)).copied().collect();
        out.set("text", String::from_utf8_lossy(&text));
        out.set("first", records[0].get(&self.0.v));
        out.set("time", records[0].time());
        out.set("clock", records[0].clock());
        out.set("end", window.end);
        obey(&text)
    }
}
