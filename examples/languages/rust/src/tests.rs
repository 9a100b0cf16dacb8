use wasmflow::testing::{Action::Set, Host, actions};

use super::*;

#[test]
fn time_is_the_field() -> Result {
    let (plugin, host) = Host::configure(EventTime::new, &[("field", "ts".into())])?;
    assert_eq!(plugin.time(host.record(0, &[("ts", 1500.into())]))?, 1500);
    Ok(())
}

#[test]
fn the_watermark_trails_the_highest_time() -> Result {
    let (plugin, host) = Host::configure(Bounded::new, &[("bound_ms", 10.into())])?;
    let mut progress = Progress::default();
    for (time, watermark) in [(-50, -61), (100, 89), (95, 89)] {
        plugin.observe(&mut progress, host.record(time, &[]))?;
        assert_eq!(plugin.poll(&mut progress, 0), Some(watermark));
    }
    Ok(())
}

#[test]
fn a_window_is_summed_up() -> Result {
    let (plugin, host) = Host::configure(Summary::new, &[("field", "v".into())])?;
    let (mut stats, mut out) = (Stats::default(), Output::default());
    for value in [3, 9, 2] {
        plugin.add(&mut stats, host.record(0, &[("v", value.into())]))?;
    }
    plugin.result(&stats, 0..1000, &mut out)?;
    let members = [("count", 3), ("sum", 14), ("min", 2), ("max", 9)];
    assert_eq!(
        actions(&out),
        members.map(|(name, value)| Set(name, value.into()))
    );

    let error = plugin
        .add(&mut stats, host.record(0, &[("v", i64::MAX.into())]))
        .unwrap_err();
    assert_eq!(error.to_string(), "the sum does not fit in 64 bits");
    Ok(())
}
