;; A guest whose table is part of its state, so that no snapshot can stand for it.
(module
  (table $table 0 funcref)
  (func $grow (export "grow") (param i32) (result i32) (table.grow $table (ref.func $grow) (local.get 0)))
  (func (export "_initialize") (drop (call $grow (i32.const 5))))
  (func (export "hoard") (result i32)
    (loop $again (br_if $again (i32.ne (call $grow (i32.const 4096)) (i32.const -1))))
    (table.size $table)))
