// RUN: tflower-opt %s --split-input-file --verify-diagnostics --npu-convert

func.func @no_rule(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{is left after npu-convert: no rule replaces such an op}}
  %0 = "tf.Sin"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

func.func @open_size(%x: tensor<?xf32>) -> tensor<?xf32> {
  // expected-error @+1 {{it needs static shapes}}
  %0 = "tf.Exp"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// -----

func.func @verifier(%a: tensor<2x2xi32>) -> tensor<2x2xi32> {
  // expected-error @+1 {{the guard is_float(tensor<2x2xi32>) does not hold}}
  %0 = "npu.matmul"(%a, %a, %a) {ta = false, tb = false} : (tensor<2x2xi32>, tensor<2x2xi32>, tensor<2x2xi32>) -> tensor<2x2xi32>
  return %0 : tensor<2x2xi32>
}
