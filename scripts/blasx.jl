# Sends Julia's BLAS and LAPACK calls through blasx:  blasx run -- julia -L blasx.jl script.jl
# Julia looks its routines up in its own library, so the preload alone sees none of them.
module Blasx

using Libdl, LinearAlgebra

"Points Julia at each routine that blasx has, and returns how many those are."
function forward()::Int
    preloaded = dlopen("libblasx.so", RTLD_LAZY | RTLD_NOLOAD; throw_error = false)
    isnothing(preloaded) && error("blasx is not loaded; start Julia with `blasx run -- julia`")
    count = 0
    for name in BLAS.get_config().exported_symbols
        routine = dlsym(preloaded, name * "64_"; throw_error = false)
        isnothing(routine) && continue
        BLAS.lbt_set_forward(name, routine, :ilp64)
        count += 1
    end
    return count
end

forward()

end
