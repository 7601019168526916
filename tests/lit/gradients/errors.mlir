// RUN: tflower-opt %s --tf-gradients=wrt=0 -split-input-file -verify-diagnostics

// expected-error @+1 {{argument 0 of @main is a tensor<i32>, which has no gradient}}
func.func @main(%n: tensor<i32>, %x: tensor<f32>) -> tensor<f32> {
  return %x : tensor<f32>
}

// -----

// expected-error @+1 {{@main has 0 arguments}}
func.func @main() {
  return
}

// -----

func.func @main(%x: tensor<f32>) -> tensor<f32> {
  // expected-error @+1 {{has no gradient rule, as it is unknown}}
  %0 = "tf.Mystery"(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

func.func @main(%x: tensor<f32>) -> tensor<f32> {
  // expected-error @+1 {{it calls itself}}
  %0 = call @main(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

func.func @main(%x: tensor<f32>) -> tensor<f32> {
  return %x : tensor<f32>
}

// expected-error @+1 {{already has the name @main_grad}}
func.func @main_grad() {
  return
}
