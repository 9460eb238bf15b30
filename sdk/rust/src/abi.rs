//! Weir's WASM ABI, version 1. Only [`export!`](crate::export) uses it directly.

use crate::{Call, Extension, Result, dispatch};

#[link(wasm_import_module = "weir")]
unsafe extern "C" {
    fn read(into: *mut u8, length: usize);
    fn write(from: *const u8, length: usize);
    #[link_name = "call"]
    fn call_host(op: u32, from: *const u8, length: usize) -> i32;
}

#[link(wasm_import_module = "wasi_snapshot_preview1")]
unsafe extern "C" {
    fn clock_time_get(clock: u32, precision: u64, nanoseconds: *mut u64) -> u32;
    fn fd_write(file: u32, pieces: *const [usize; 2], count: usize, written: *mut usize) -> u32;
    fn random_get(into: *mut u8, length: usize) -> u32;
}

/// An extension, once it has started, and the buffers of its calls.
pub struct Instance<E> {
    extension: Option<E>,
    request: Vec<u8>,
    response: Vec<u8>,
}

impl<E> Default for Instance<E> {
    fn default() -> Self {
        // A panic ends in a trap, to whose error the broker adds what was printed.
        std::panic::set_hook(Box::new(|panic| print_error(&panic.to_string().replace('\n', " "))));
        Instance { extension: None, request: Vec::new(), response: Vec::new() }
    }
}

impl<E: Extension> Instance<E> {
    /// Answers a call, and returns its status.
    pub fn handle(&mut self, op: u32, length: usize) -> u32 {
        read_pending(&mut self.request, length);
        self.response.clear();
        let result = dispatch::answer(&mut self.extension, op.into(), &self.request, &mut self.response);
        if let Err(error) = &result {
            self.response = error.to_string().into_bytes();
        }
        // SAFETY: the host only reads the slice.
        unsafe { write(self.response.as_ptr(), self.response.len()) };
        u32::from(result.is_err())
    }
}

fn print_error(text: &str) {
    const STDERR: u32 = 2;
    // SAFETY: the host reads one slice, and writes one usize.
    unsafe { fd_write(STDERR, &[text.as_ptr() as usize, text.len()], 1, &mut 0) };
}

fn read_pending(into: &mut Vec<u8>, length: usize) {
    into.clear();
    into.reserve(length);
    // SAFETY: there is room for length bytes, and the host fills them all.
    unsafe {
        read(into.as_mut_ptr(), length);
        into.set_len(length);
    }
}

pub(crate) fn call(call: Call, request: &[u8]) -> Result<Vec<u8>> {
    // SAFETY: the host only reads the slice.
    let status = unsafe { call_host(call as u32, request.as_ptr(), request.len()) };
    let mut reply = Vec::new();
    read_pending(&mut reply, if status < 0 { !status } else { status } as usize);
    if status < 0 {
        return Err(String::from_utf8_lossy(&reply).into());
    }
    Ok(reply)
}

pub(crate) fn now_unix_ms() -> i64 {
    const REALTIME: u32 = 0;
    let mut nanoseconds = 0;
    // SAFETY: the host writes one u64.
    let errno = unsafe { clock_time_get(REALTIME, 0, &mut nanoseconds) };
    assert_eq!(errno, 0, "the host has no clock");
    (nanoseconds / 1_000_000) as i64
}

pub(crate) fn random(into: &mut [u8]) {
    // SAFETY: the host writes within the slice.
    let errno = unsafe { random_get(into.as_mut_ptr(), into.len()) };
    assert_eq!(errno, 0, "the host has no randomness");
}
