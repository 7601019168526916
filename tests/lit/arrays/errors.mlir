// RUN: tflower-opt %s -split-input-file -verify-diagnostics -tf-tensor-array-ops-decomposition

func.func @main(%n: tensor<i32>) {
  // expected-error@+1 {{depends on data; give a bound with the pass option max-elements=N}}
  %a:2 = "tf.TensorArrayV3"(%n) {clear_after_read = false, dtype = f32, element_shape = #tf_type.shape<2>} : (tensor<i32>) -> (tensor<!tf_type.resource>, tensor<f32>)
  return
}

// -----

func.func @main(%x: tensor<?xf32>) {
  %n = "tf.Const"() {value = dense<2> : tensor<i32>} : () -> tensor<i32>
  // expected-error@+1 {{has an unknown element shape}}
  %a:2 = "tf.TensorArrayV3"(%n) {clear_after_read = false, dtype = f32, element_shape = #tf_type.shape<*>} : (tensor<i32>) -> (tensor<!tf_type.resource>, tensor<f32>)
  %0 = "tf.TensorArrayWriteV3"(%a#0, %n, %x, %a#1) : (tensor<!tf_type.resource>, tensor<i32>, tensor<?xf32>, tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @main(%array: tensor<!tf_type.resource>, %i: tensor<i32>, %flow: tensor<f32>) {
  // expected-error@+1 {{works on an unknown tensor array}}
  %0 = "tf.TensorArrayReadV3"(%array, %i, %flow) : (tensor<!tf_type.resource>, tensor<i32>, tensor<f32>) -> tensor<2xf32>
  return
}

// -----

func.func @main() {
  %n = "tf.Const"() {value = dense<2> : tensor<i32>} : () -> tensor<i32>
  %a:2 = "tf.TensorArrayV3"(%n) {clear_after_read = false, dtype = f32, element_shape = #tf_type.shape<2>} : (tensor<i32>) -> (tensor<!tf_type.resource>, tensor<f32>)
  // expected-error@+1 {{takes the tensor array, and has no form that takes its buffer}}
  "tf.Mystery"(%a#0) : (tensor<!tf_type.resource>) -> ()
  return
}

// -----

func.func @main(%x: tensor<5xf32>) {
  %n = "tf.Const"() {value = dense<2> : tensor<i32>} : () -> tensor<i32>
  %lengths = "tf.Const"() {value = dense<2> : tensor<2xi64>} : () -> tensor<2xi64>
  %a:2 = "tf.TensorArrayV3"(%n) {clear_after_read = false, dtype = f32, element_shape = #tf_type.shape<2>} : (tensor<i32>) -> (tensor<!tf_type.resource>, tensor<f32>)
  // expected-error@+1 {{its lengths add up to 4, but the value has 5 rows}}
  %0 = "tf.TensorArraySplitV3"(%a#0, %x, %lengths, %a#1) : (tensor<!tf_type.resource>, tensor<5xf32>, tensor<2xi64>, tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @main(%x: tensor<2xf32>, %y: tensor<3xf32>, %which: tensor<i32>) -> tensor<*xf32> {
  %n = "tf.Const"() {value = dense<2> : tensor<i32>} : () -> tensor<i32>
  %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %a:2 = "tf.TensorArrayV3"(%n) {clear_after_read = false, dtype = f32, element_shape = #tf_type.shape<*>} : (tensor<i32>) -> (tensor<!tf_type.resource>, tensor<f32>)
  %0 = "tf.TensorArrayWriteV3"(%a#0, %zero, %x, %a#1) : (tensor<!tf_type.resource>, tensor<i32>, tensor<2xf32>, tensor<f32>) -> tensor<f32>
  %1 = "tf.TensorArrayWriteV3"(%a#0, %one, %y, %0) : (tensor<!tf_type.resource>, tensor<i32>, tensor<3xf32>, tensor<f32>) -> tensor<f32>
  // expected-error@+1 {{elements differ in shape, and data pick the one that it reads}}
  %2 = "tf.TensorArrayReadV3"(%a#0, %which, %1) : (tensor<!tf_type.resource>, tensor<i32>, tensor<f32>) -> tensor<*xf32>
  return %2 : tensor<*xf32>
}
