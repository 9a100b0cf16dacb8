//! Tests what the vectors do not reach.

use wasmflow::testing::{Action, Host, actions};
use wasmflow::{Config, Output, State, Timer, Value};

#[test]
fn lists_are_read_and_checked() {
    let setup = |config: &Config| config.get::<Vec<i64>>("a");
    let read = |settings| Host::configure(setup, settings).map(|r| r.0).map_err(|e| e.to_string());
    let list = |last| [("a", Value::Array("".into())), ("a.0", 1.into()), ("a.1", last)];
    let (good, bad, scalar) = (list(2.into()), list("x".into()), [("a", 1.into())]);
    assert_eq!(read(&good), Ok(vec![1, 2]));
    assert_eq!(read(&[]), Ok(vec![]));
    assert_eq!(read(&bad), Err("a.1 must be an integer".into()));
    assert_eq!(read(&scalar), Err("a must be a list".into()));
}

#[test]
fn fields_are_converted() {
    let (field, host) = Host::configure(|config| Ok(config.field("v")), &[]).unwrap();
    let record = |value| host.record(0, &[("v", value)]);
    assert_eq!(record(3.into()).float(&field).unwrap(), 3.0);
    assert_eq!(record(u64::MAX.into()).float(&field).unwrap(), u64::MAX as f64);
    assert_eq!(record("é".into()).text(&field).unwrap(), "é");
    let error = record(Value::Array("[]".into())).text(&field).unwrap_err();
    assert_eq!(error.to_string(), "the field v is missing, or is not text");
}

#[test]
fn states_survive_their_bytes() {
    assert_eq!(Vec::<i16>::decode(&vec![1_i16, -2].encode()).unwrap(), [1, -2]);
    assert_eq!(String::decode(&String::from("é").encode()).unwrap(), "é");
    assert!(Vec::<i16>::decode(&[1, 2, 3]).is_err());
    assert!(i64::decode(&[1]).is_err());
}

#[test]
fn a_context_has_its_key_and_notes_timers() {
    let ((), host) = Host::configure(|_| Ok(()), &[]).unwrap();
    let mut out = Output::default();
    let mut context = host.context(&[("k", "a".into())], &mut out);
    for (name, value) in context.key() {
        context.set(name.into_owned(), value);
    }
    context.set_timer(Timer::Clock(5));
    assert_eq!(actions(&out), [Action::Set("k", "a".into()), Action::SetTimer(Timer::Clock(5))]);
}
