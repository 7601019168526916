// RUN: tflower-opt %s -split-input-file -verify-diagnostics

func.func @f(%x: tensor<f32>) {
  // expected-error@+1 {{use of value '%x' expects different type}}
  "tf.X"(%x) : (tensor<i32>) -> ()
  return
}

// -----

func.func @f(%x: tensor<f32>) {
  // expected-error@+1 {{redefinition of SSA value '%x'}}
  %x = "tf.X"() : () -> tensor<f32>
  return
}

// -----

// expected-error@+1 {{defines 1 results but was provided 2 to bind}}
%0:2 = "tf.X"() : () -> tensor<f32>

// -----

// expected-error@+1 {{unregistered operation 'other.op'; to let it pass, use --allow-unregistered-dialect, or --load the file that defines it}}
"other.op"() : () -> ()

// -----

// expected-error@+1 {{the shape of the elements, [3], does not match tensor<2xi32>}}
"tf.X"() {a = dense<[1, 2, 3]> : tensor<2xi32>} : () -> ()

// -----

// expected-error@+1 {{constant 256 is out of range for type i8}}
"tf.X"() {a = dense<256> : tensor<i8>} : () -> ()

// -----

// expected-error@+1 {{add a trailing dot to make it a float}}
"tf.X"() {a = dense<1> : tensor<f32>} : () -> ()

// -----

// expected-error@+1 {{the hex data has 3 bytes, not 8}}
"tf.X"() {a = dense<"0x010203"> : tensor<2xf32>} : () -> ()

// -----

// expected-error@+1 {{'#nowhere' is not defined as a location}}
"tf.X"() : () -> () loc(#nowhere)
