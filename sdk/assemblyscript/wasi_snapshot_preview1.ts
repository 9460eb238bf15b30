// Imports from WASI. The file's name is that of their module.

export declare function clock_time_get(clock: u32, precision: u64, nanoseconds: usize): u32;
export declare function random_get(into: usize, length: i32): u32;
