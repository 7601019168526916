// RUN: tflower-opt %s -inline='all=true max-ops=4' -split-input-file -verify-diagnostics

func.func @again() {
  // expected-error @+1 {{cannot be inlined: @again is recursive}}
  call @again() : () -> ()
  return
}

// -----

func.func private @elsewhere()

func.func @main() {
  // expected-error @+1 {{cannot be inlined: @elsewhere has no body}}
  call @elsewhere() : () -> ()
  return
}

// -----

func.func private @one() {
  "tf.NoOp"() : () -> ()
  return
}

func.func private @three() {
  call @one() : () -> ()
  call @one() : () -> ()
  call @one() : () -> ()
  return
}

func.func @main() {
  call @three() : () -> ()
  // expected-error @+1 {{would grow by more than 4 ops; raise the option max-ops}}
  call @three() : () -> ()
  return
}
