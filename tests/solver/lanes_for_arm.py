"""Print, as JSON, the ARM assembly of each part of the Canny kernel. It needs NUMBA_OPT=0, which leaves LLVM's code as
numba wrote it, before it is shaped to the processor at hand.
"""

import json

import numba
from llvmlite import binding

from gensearch.kernels.outlines import cpu_canny

ROW = numba.int16[::1]
IMAGE = numba.uint8[:, ::1]
PARTS = {
    "_resize": (IMAGE, ROW, ROW),
    "_blur": (ROW, ROW),
    "_measure_strength": (ROW, ROW),
    "_ridge_mask": (ROW, ROW, numba.int64),
}


def arm_assembly(name):
    kernel = numba.njit(PARTS[name], error_model="numpy")(getattr(cpu_canny, name).py_func)
    machine = binding.Target.from_triple("aarch64-unknown-linux-gnu").create_target_machine(features="+neon")
    module = binding.parse_assembly(kernel.inspect_llvm(PARTS[name]))
    module.triple = machine.triple
    module.data_layout = str(machine.target_data)
    passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(speed_level=3))
    passes.getModulePassManager().run(module, passes)
    return machine.emit_assembly(module)


binding.initialize_all_targets()
binding.initialize_all_asmprinters()
print(json.dumps({name: arm_assembly(name) for name in PARTS}))
