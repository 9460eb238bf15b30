// Write extensions for the Weir MQTT broker, as WASM modules. A module's main file
// registers an Extension, and exports handle and weir_abi_1_protobuf from here.

export { Log, Result } from "./call";
export * from "./contract";
export { Extension, handle, register, weir_abi_1_protobuf } from "./extension";
export { Host } from "./host";
export { Json } from "./json";
export { nowUnixMs, randomBytes } from "./system";
export { fromUtf8, sameSecret, toUtf8, validLevel } from "./text";
