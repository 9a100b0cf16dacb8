//! This plugin has three roles: it reads event time, generates watermarks, and sums up windows.

#[cfg(test)]
mod tests;

use std::ops::Range;

use wasmflow::{Config, Field, Output, Record, Result, StateFormat, Time, Watermark, Window};

wasmflow::export! {
    time: EventTime::new,
    watermark: Bounded::new,
    window: Summary::new,
}

struct EventTime(Field);

impl EventTime {
    fn new(config: &Config) -> Result<Self> {
        Ok(Self(config.field(config.get::<String>("field")?)))
    }
}

impl Time for EventTime {
    fn time(&self, record: &Record) -> Result<i64> {
        record.int(&self.0)
    }
}

wasmflow::plain! {
    /// What is known of a partition.
    struct Progress { highest: i64, seen: u64 }
}

struct Bounded(i64);

impl Bounded {
    fn new(config: &Config) -> Result<Self> {
        let bound = config.get("bound_ms")?;
        if !(0..1 << 62).contains(&bound) {
            return Err("bound_ms must be 0 or more, and less than 2^62".into());
        }
        Ok(Self(bound))
    }
}

impl Watermark for Bounded {
    type State = Progress;
    const FORMAT: StateFormat<Progress> = StateFormat::new("highest-time", 1);

    fn observe(&self, progress: &mut Progress, record: &Record) -> Result<Option<i64>> {
        if progress.seen == 0 || record.time() > progress.highest {
            progress.highest = record.time();
            progress.seen = 1;
        }
        Ok(None)
    }

    fn poll(&self, progress: &mut Progress, _clock: i64) -> Option<i64> {
        (progress.seen != 0).then(|| progress.highest - self.0 - 1)
    }
}

wasmflow::plain! {
    struct Stats { count: i64, sum: i64, min: i64, max: i64 }
}

struct Summary {
    field: Field,
    label: String,
}

impl Summary {
    fn new(config: &Config) -> Result<Self> {
        Ok(Self {
            field: config.field(config.get::<String>("field")?),
            label: config.get::<Option<String>>("label")?.unwrap_or_default(),
        })
    }
}

impl Window for Summary {
    type State = Stats;
    const FORMAT: StateFormat<Stats> = StateFormat::new("count-sum-min-max", 1);

    fn add(&self, stats: &mut Stats, record: &Record) -> Result {
        let value = record.int(&self.field)?;
        self.merge(
            stats,
            &Stats {
                count: 1,
                sum: value,
                min: value,
                max: value,
            },
        )
    }

    #[inline(always)]
    fn merge(&self, stats: &mut Stats, other: &Stats) -> Result {
        if stats.count == 0 {
            (stats.min, stats.max) = (other.min, other.max);
        }
        stats.count += other.count;
        stats.sum = stats
            .sum
            .checked_add(other.sum)
            .ok_or("the sum does not fit in 64 bits")?;
        stats.min = stats.min.min(other.min);
        stats.max = stats.max.max(other.max);
        Ok(())
    }

    fn result(&self, stats: &Stats, _window: Range<i64>, out: &mut Output) -> Result {
        out.set("count", stats.count);
        out.set("sum", stats.sum);
        out.set("min", stats.min);
        out.set("max", stats.max);
        if !self.label.is_empty() {
            out.set("label", &self.label);
        }
        Ok(())
    }
}
