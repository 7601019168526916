// RUN: tflower-opt %s --tf-lower-to-stablehlo -verify-diagnostics | FileCheck %s

// A print goes, and with it the text that it would have printed.
// CHECK: func.func @main
// CHECK-NEXT: return %arg0
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %text = "tf.StringFormat"(%x) {template = "loss {}", placeholder = "{}"} : (tensor<2xf32>) -> tensor<!tf_type.string>
  // expected-warning @+1 {{is dropped, since StableHLO cannot print}}
  "tf.PrintV2"(%text) : (tensor<!tf_type.string>) -> ()
  // expected-warning @+1 {{is dropped, since StableHLO cannot print}}
  %y = "tf.Print"(%x, %x) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}
