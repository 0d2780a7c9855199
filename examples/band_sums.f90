! Collectives on GPU memory from Fortran, through mpi_f08 and the CUDA runtime's C interface.
!
! As in a plane-wave code, rank 0 broadcasts a set of coefficients, each rank works on them, and the
! complex results are summed in place. A nonblocking maximum of integers runs meanwhile.
!
! Usage: mpirun -n RANKS band_sums
program band_sums
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit
  use mpi_f08
  implicit none

  interface
    integer(c_int) function cudaGetDeviceCount(gpus) bind(c, name='cudaGetDeviceCount')
      import :: c_int
      integer(c_int), intent(out) :: gpus
    end function
    integer(c_int) function cudaSetDevice(gpu) bind(c, name='cudaSetDevice')
      import :: c_int
      integer(c_int), value :: gpu
    end function
    integer(c_int) function cudaMalloc(address, bytes) bind(c, name='cudaMalloc')
      import :: c_int, c_ptr, c_size_t
      type(c_ptr), intent(out) :: address
      integer(c_size_t), value :: bytes
    end function
    integer(c_int) function cudaMemcpy(to, from, bytes, direction) bind(c, name='cudaMemcpy')
      import :: c_int, c_ptr, c_size_t
      type(c_ptr), value :: to, from
      integer(c_size_t), value :: bytes
      integer(c_int), value :: direction
    end function
    integer(c_int) function cudaFree(address) bind(c, name='cudaFree')
      import :: c_int, c_ptr
      type(c_ptr), value :: address
    end function
  end interface

  integer, parameter :: n = 5000
  integer(c_int), parameter :: to_device = 1, to_host = 2

  complex(c_double_complex), target :: waves(n), coefficients(n)
  integer(c_int), target :: levels(n)
  type(c_ptr) :: waves_address, levels_address
  ! These are in GPU memory. They are only handed to MPI, and being contiguous are never copied.
  complex(c_double_complex), pointer, contiguous :: gpu_waves(:)
  integer(c_int), pointer, contiguous, asynchronous :: gpu_levels(:)
  type(MPI_Request) :: request
  integer(c_int) :: gpus
  integer :: rank, ranks, i, wrong

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call check(cudaGetDeviceCount(gpus))
  call check(cudaSetDevice(mod(rank, gpus)))
  call check(cudaMalloc(waves_address, c_sizeof(waves)))
  call check(cudaMalloc(levels_address, c_sizeof(levels)))
  call c_f_pointer(waves_address, gpu_waves, [n])
  call c_f_pointer(levels_address, gpu_levels, [n])

  ! At each index a different rank has the highest level.
  levels = [(i + mod(i + rank, ranks), i = 1, n)]
  call check(cudaMemcpy(levels_address, c_loc(levels), c_sizeof(levels), to_device))
  call MPI_Iallreduce(MPI_IN_PLACE, gpu_levels, n, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD, request)

  coefficients = [(cmplx(i, -2*i, c_double_complex), i = 1, n)]
  waves = merge(coefficients, (0.0_c_double, 0.0_c_double), rank == 0)
  call check(cudaMemcpy(waves_address, c_loc(waves), c_sizeof(waves), to_device))
  call MPI_Bcast(gpu_waves, n, MPI_DOUBLE_COMPLEX, 0, MPI_COMM_WORLD)

  ! With a GPU compiler this step would be a kernel.
  call check(cudaMemcpy(c_loc(waves), waves_address, c_sizeof(waves), to_host))
  waves = waves*(rank + 1)
  call check(cudaMemcpy(waves_address, c_loc(waves), c_sizeof(waves), to_device))

  call MPI_Allreduce(MPI_IN_PLACE, gpu_waves, n, MPI_DOUBLE_COMPLEX, MPI_SUM, MPI_COMM_WORLD)
  call MPI_Wait(request, MPI_STATUS_IGNORE)

  call check(cudaMemcpy(c_loc(waves), waves_address, c_sizeof(waves), to_host))
  call check(cudaMemcpy(c_loc(levels), levels_address, c_sizeof(levels), to_host))
  wrong = n - count(abs(waves - coefficients*(ranks*(ranks + 1)/2)) < 1e-9_c_double) &
          + count(levels /= [(i + ranks - 1, i = 1, n)])
  call MPI_Allreduce(MPI_IN_PLACE, wrong, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
  if (rank == 0) print '(3(a, i0), a)', 'Summed ', n, ' waves over ', ranks, ' ranks: ', wrong, ' wrong'

  call check(cudaFree(waves_address))
  call check(cudaFree(levels_address))
  call MPI_Finalize()
  if (wrong /= 0) stop 1

contains

  subroutine check(error)
    integer(c_int), intent(in) :: error
    if (error == 0) return
    write (error_unit, '(a, i0)') 'CUDA error ', error
    call MPI_Abort(MPI_COMM_WORLD, 1)
  end subroutine

end program
