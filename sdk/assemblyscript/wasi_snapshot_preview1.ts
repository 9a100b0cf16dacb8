// An import comes from the module that has its file's name.
export declare function fd_write(file: i32, parts: usize, count: usize, written: usize): i32;
