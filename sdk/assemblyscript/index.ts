export { Kind, NO_TIME, Role } from "./abi";
export { Config, WHOLE_RECORD } from "./config";
export { fail, failed, log } from "./console";
export { Output } from "./output";
export { Plugin, register } from "./plugin";
export { Context, Process, Timer } from "./process";
export { Field, Record, Value } from "./record";
export { Format, Mapper, Time, Watermark, WholeWindow, Window } from "./roles";
