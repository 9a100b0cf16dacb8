;; A window function with no SDK: the count, and the sum of the integer FIELD that its setting "field" names.
;; The numbers and offsets are those of abi/README.md. A state is two i64s, and the sum wraps around.
(module
  (memory (export "memory") 1)
  (data (i32.const 0) "field")
  (data (i32.const 8) "count")
  (data (i32.const 16) "sum")
  (data (i32.const 32) "it needs the setting field, which is text")
  (data (i32.const 96) "the field is missing, or is not an integer")

  ;; The host's buffer starts at 256, and the entries follow it.
  (global $entries (mut i32) (i32.const 0))

  ;; Version 1, with the window role.
  (func (export "wasmflow_describe") (result i32) (i32.const 0x10004))

  ;; An event of 48 bytes gives at most 64 bytes of entries, so three times the size is enough for both.
  (func (export "wasmflow_buffer") (param $size i32) (result i32)
    (local $more i32)
    (global.set $entries (i32.and (i32.add (local.get $size) (i32.const 263)) (i32.const -8)))
    (local.set $more
      (i32.sub (i32.mul (i32.add (i32.shr_u (global.get $entries) (i32.const 16)) (i32.const 1)) (i32.const 3)) (memory.size)))
    (if (i32.gt_s (local.get $more) (i32.const 0))
      (then (if (i32.lt_s (memory.grow (local.get $more)) (i32.const 0)) (then (return (i32.const 0))))))
    (i32.const 256))

  ;; Adds an entry with an int value to the request's output, for the event in hand.
  (func $entry (param $request i32) (param $tag i32) (param $name i32) (param $length i32) (param $value i64)
    (local $entry i32)
    (local.set $entry (i32.add (global.get $entries) (i32.mul (i32.load offset=36 (local.get $request)) (i32.const 32))))
    (i32.store offset=0 (local.get $entry) (local.get $tag))
    (i32.store offset=4 (local.get $entry) (i32.load offset=28 (local.get $request)))
    (i32.store offset=8 (local.get $entry) (local.get $name))
    (i32.store offset=12 (local.get $entry) (local.get $length))
    (i64.store offset=16 (local.get $entry) (i64.const 3))
    (i64.store offset=24 (local.get $entry) (local.get $value))
    (i32.store offset=32 (local.get $request) (global.get $entries))
    (i32.store offset=36 (local.get $request) (i32.add (i32.load offset=36 (local.get $request)) (i32.const 1))))

  (func $fail (param $request i32) (param $message i32) (param $length i32) (result i32)
    (i32.store offset=40 (local.get $request) (local.get $message))
    (i32.store offset=44 (local.get $request) (local.get $length))
    (i32.const 1))

  ;; The host refuses any setting but the one that is declared, so there is no need to compare its name.
  (func $configure (export "wasmflow_configure") (param $request i32) (result i32)
    (local $setting i32)
    (local.set $setting (i32.load offset=8 (local.get $request)))
    (block $good
      (if (i32.load offset=12 (local.get $request))
        (then (br_if $good (i32.eq (i32.load offset=16 (local.get $setting)) (i32.const 6)))))
      (return (call $fail (local.get $request) (i32.const 32) (i32.const 41))))
    (call $entry (local.get $request) (i32.const 16) (i32.const 0) (i32.const 5) (i64.const 0)) ;; setting
    (call $entry (local.get $request) (i32.const 17) ;; field
      (i32.load offset=24 (local.get $setting)) (i32.load offset=20 (local.get $setting)) (i64.const 0))
    (call $entry (local.get $request) (i32.const 19) (i32.const 0) (i32.const 0) (i64.const 16)) ;; state size
    (i32.const 0))

  (func $fold (param $state i32) (param $count i64) (param $sum i64)
    (i64.store offset=0 (local.get $state) (i64.add (i64.load offset=0 (local.get $state)) (local.get $count)))
    (i64.store offset=8 (local.get $state) (i64.add (i64.load offset=8 (local.get $state)) (local.get $sum))))

  (func $run (export "wasmflow_run") (param $request i32) (result i32)
    (local $at i32) (local $event i32) (local $op i32) (local $state i32) (local $other i32)
    (local.set $event (i32.load offset=8 (local.get $request)))
    (loop $next
      (if (i32.eq (local.get $at) (i32.load offset=12 (local.get $request))) (then (return (i32.const 0))))
      (i32.store offset=28 (local.get $request) (local.get $at))
      (local.set $op (i32.load offset=0 (local.get $event)))
      (local.set $state (i32.load offset=4 (local.get $event)))
      (if (i32.eq (local.get $op) (i32.const 1)) ;; record
        (then
          (if (i32.ne (i32.load offset=32 (local.get $event)) (i32.const 3))
            (then (return (call $fail (local.get $request) (i32.const 96) (i32.const 42)))))
          (call $fold (local.get $state) (i64.const 1) (i64.load offset=40 (local.get $event)))))
      (if (i32.eq (local.get $op) (i32.const 4)) ;; merge
        (then
          (local.set $other (i32.load offset=24 (local.get $event)))
          (call $fold (local.get $state) (i64.load offset=0 (local.get $other)) (i64.load offset=8 (local.get $other)))))
      (if (i32.eq (local.get $op) (i32.const 5)) ;; result, as two members
        (then
          (call $entry (local.get $request) (i32.const 3) (i32.const 8) (i32.const 5) (i64.load offset=0 (local.get $state)))
          (call $entry (local.get $request) (i32.const 3) (i32.const 16) (i32.const 3) (i64.load offset=8 (local.get $state)))))
      (local.set $at (i32.add (local.get $at) (i32.const 1)))
      (local.set $event (i32.add (local.get $event) (i32.load offset=4 (local.get $request))))
      (br $next))
    (unreachable)))
