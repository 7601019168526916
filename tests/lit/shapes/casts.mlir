// RUN: tflower-opt %s -tf-shape-inference | filecheck %s

// An op that needs its operand's exact type gets a cast back to it.
// CHECK: %[[NEG:.*]] = "tf.Neg"(%arg0) : (tensor<2xf32>) -> tensor<2xf32>
// CHECK: %[[OLD:.*]] = "tf.Cast"(%[[NEG]]) <{Truncate = false}> : (tensor<2xf32>) -> tensor<*xf32>
// CHECK: %[[CALL:.*]] = call @outside(%[[OLD]])
// CHECK-NEXT: return %[[NEG]], %[[CALL]] : tensor<2xf32>, tensor<*xf32>
func.func @main(%x: tensor<2xf32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %y = "tf.Neg"(%x) : (tensor<2xf32>) -> tensor<*xf32>
  %z = func.call @outside(%y) : (tensor<*xf32>) -> tensor<*xf32>
  %spent = "tf.Cast"(%y) : (tensor<*xf32>) -> tensor<*xf32>
  return %spent, %z : tensor<*xf32>, tensor<*xf32>
}
func.func private @outside(tensor<*xf32>) -> tensor<*xf32>
