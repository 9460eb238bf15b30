// The imports of Weir's WASM ABI. The file's name is that of their module.

export declare function read(into: usize, length: i32): void;
export declare function write(from: usize, length: i32): void;
export declare function log(level: i32, from: usize, length: i32): void;
export declare function call(op: i32, from: usize, length: i32): i32;
