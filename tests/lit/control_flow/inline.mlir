// RUN: tflower-opt %s -inline | FileCheck %s
// RUN: tflower-opt %s -inline=all=true | FileCheck %s --check-prefix=ALL

// CHECK-NOT: @negate
func.func private @negate(%x: tensor<*xf32>) -> tensor<*xf32> {
  %0 = "tf.Neg"(%x) : (tensor<*xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

// CHECK-LABEL: func @casts_and_device
// CHECK-NEXT: %0 = "tf.Cast"(%arg0)
// CHECK-NEXT: %1 = "tf.Neg"(%0) {device = "/CPU:0"}
// CHECK-NEXT: %2 = "tf.Cast"(%1) {{.*}} -> tensor<2xf32>
// CHECK-NEXT: return %2
func.func @casts_and_device(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "tf.PartitionedCall"(%x) {f = @negate, device = "/CPU:0"} : (tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

func.func private @marked() attributes {tf._noinline = true} {
  "tf.NoOp"() : () -> ()
  return
}

func.func private @unknown() {
  "tf.Custom"() : () -> ()
  return
}

// CHECK-LABEL: func @held_back
// CHECK-NEXT: call @marked
// CHECK-NEXT: call @unknown
// CHECK-NEXT: "tf_device.launch"
// CHECK-NEXT: call @unknown
// ALL-NOT: func private
// ALL-LABEL: func @held_back
// ALL-NEXT: "tf.NoOp"() :
// ALL-NEXT: "tf.Custom"() :
// ALL-NEXT: "tf.Custom"() {device = "/CPU:1"}
// ALL-NEXT: return
func.func @held_back() {
  call @marked() : () -> ()
  call @unknown() : () -> ()
  "tf_device.launch"() ({
    func.call @unknown() : () -> ()
    tf_device.return
  }) {device = "/CPU:1"} : () -> ()
  return
}

func.func private @two_blocks(%x: tensor<f32>) -> tensor<f32> {
  cf.br ^next
^next:
  %0 = "tf.Abs"(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// CHECK-LABEL: func @splits_its_block
// CHECK-NEXT: cf.br ^bb1
// CHECK: %0 = "tf.Abs"(%arg0)
// CHECK-NEXT: cf.br ^bb2(%0 : tensor<f32>)
// CHECK-NEXT: ^bb2(%1: tensor<f32>)
// CHECK-NEXT: return %1
func.func @splits_its_block(%x: tensor<f32>) -> tensor<f32> {
  %0 = call @two_blocks(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
