// RUN: tflower-opt -allow-unregistered-dialect < %s | FileCheck %s
// RUN: tflower-opt %s --allow-unregistered-dialect --mlir-print-op-generic --mlir-print-debuginfo | FileCheck %s --check-prefix=GENERIC

// CHECK: func.func @f(%arg0: !other.type<1>) {
// CHECK-NEXT: "other.op"(%arg0) {a = #other.attr<x>} : (!other.type<1>) -> ()
// GENERIC: "func.func"() <{function_type = (!other.type<1>) -> (), sym_name = "f"}> ({
// GENERIC: "other.op"(%arg0) {{.*}} loc(#[[NODE:loc[0-9]*]])
// GENERIC: #[[NODE]] = loc("node")
func.func @f(%x: !other.type<1>) {
  "other.op"(%x) {a = #other.attr<x>} : (!other.type<1>) -> () loc("node")
  return
}
