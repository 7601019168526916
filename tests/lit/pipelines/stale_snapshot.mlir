// RUN: tflower-opt %s -tf-leave-executor -verify-diagnostics

// Only the use that has to wait for the update gets another value in a session.
func.func @main(%step: tensor<f32>) -> (tensor<f32>, tensor<f32>, tensor<f32>) {
  %results:3 = tf_executor.graph {
    %v, %c0 = tf_executor.island wraps "tf.VariableV2"() {shape = #tf_type.shape<>, shared_name = "v"} : () -> tensor<!tf_type.f32ref>
    %read, %c1 = tf_executor.island wraps "tf.Identity"(%v) : (tensor<!tf_type.f32ref>) -> tensor<f32>
    %sum, %updated = tf_executor.island wraps "tf.AssignAdd"(%v, %step) : (tensor<!tf_type.f32ref>, tensor<f32>) -> tensor<!tf_type.f32ref>
    %free, %c2 = tf_executor.island wraps "tf.Neg"(%read) : (tensor<f32>) -> tensor<f32>
    // expected-warning @+1 {{where a TensorFlow session gives the new one}}
    %late, %c3 = tf_executor.island(%updated) wraps "tf.Neg"(%read) : (tensor<f32>) -> tensor<f32>
    %again, %c4 = tf_executor.island(%updated) wraps "tf.Identity"(%v) : (tensor<!tf_type.f32ref>) -> tensor<f32>
    %fresh, %c5 = tf_executor.island wraps "tf.Neg"(%again) : (tensor<f32>) -> tensor<f32>
    tf_executor.fetch %free, %late, %fresh : tensor<f32>, tensor<f32>, tensor<f32>
  }
  return %results#0, %results#1, %results#2 : tensor<f32>, tensor<f32>, tensor<f32>
}
