//! `println!` goes nowhere on this target, so lines and panics reach the host through WASI.

/// Writes a line to the plugin's log.
pub fn log(line: impl std::fmt::Display) {
    write(&format!("{line}\n"));
}

pub fn report_panics() {
    std::panic::set_hook(Box::new(|panic| {
        let message = panic.payload_as_str().unwrap_or("a value that is not text");
        match panic.location() {
            Some(place) => log(format_args!("panic: {message} ({place})")),
            None => log(format_args!("panic: {message}")),
        }
    }));
}

#[cfg(target_arch = "wasm32")]
fn write(text: &str) {
    use crate::abi::Span;

    #[link(wasm_import_module = "wasi_snapshot_preview1")]
    unsafe extern "C" {
        fn fd_write(file: u32, parts: &Span, count: usize, written: &mut usize) -> u32;
    }
    const STANDARD_ERROR: u32 = 2;
    // SAFETY: There is one part, and it outlives the call.
    unsafe { fd_write(STANDARD_ERROR, &Span::of(text.as_bytes()), 1, &mut 0) };
}

#[cfg(not(target_arch = "wasm32"))]
fn write(text: &str) {
    eprint!("{text}");
}
