! A batch over an array of handles, on sections that are not contiguous, equals the same transforms one by one.
! usage: batches DEVICE [device-arrays]    With device-arrays, the batch's arrays are in the GPU's memory.
program batches
  use, intrinsic :: iso_c_binding
  use ferrel
  implicit none

  interface
    ! From support.c. The first starts MPI, if that was built with it.
    subroutine join_ranks(rank, count, communicator) bind(c)
      import
      integer(c_int), intent(out) :: rank, count, communicator
    end subroutine
    subroutine leave_ranks() bind(c)
    end subroutine
    type(c_ptr) function copy_to_gpu(values, bytes) bind(c)
      import
      type(c_ptr), value :: values
      integer(c_size_t), value :: bytes
    end function
    subroutine copy_from_gpu(copy, values, bytes) bind(c)
      import
      type(c_ptr), value :: copy, values
      integer(c_size_t), value :: bytes
    end subroutine
  end interface

  integer(c_int) :: rank, ranks
  integer(c_int), allocatable :: communicator
  character(100) :: device, mode

  call get_command_argument(1, device)
  call get_command_argument(2, mode)
  allocate (communicator)
  call join_ranks(rank, ranks, communicator)
  if (ranks == 1) deallocate (communicator)
  call boxes()
  call spheres()
  call leave_ranks()

contains

  subroutine holds(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (.not. condition) error stop what//': '//trim(ferrel_last_error())
  end subroutine

  subroutine ok(status)
    integer, intent(in) :: status
    call holds(status == FERREL_OK, 'a call failed')
  end subroutine

  subroutine boxes()
    integer, parameter :: nx = 8, ny = 6, nz = 5
    real(c_double), parameter :: tau = 8*atan(1d0)
    type(ferrel_plan) :: plans(3), stale(3)
    type(ferrel_array) :: inputs(3), outputs(3)
    integer(c_int) :: frequencies(3, nx*ny*nz), first, planes
    complex(c_double), allocatable, target :: values(:, :, :), space(:, :, :, :, :)
    complex(c_double), pointer :: from(:, :, :), to(:, :, :, :, :)
    complex(c_double), allocatable :: alone(:, :, :), back(:)
    real(c_double), allocatable :: noise(:, :, :, :)
    real(c_double) :: turns
    integer :: x, y, z, count, n, field
    character(100) :: place

    ! A ball of frequencies, whose columns the ranks take in turn.
    count = 0
    do z = -2, 2; do y = -2, 2; do x = -2, 2
      if (x*x + y*y + z*z > 5 .or. modulo(x + y, ranks) /= rank) cycle
      count = count + 1
      frequencies(:, count) = [x, y, z]
    end do; end do; end do
    do n = 1, 3
      call ok(ferrel_box_create([nx, ny, nz], FERREL_COMPLEX, plans(n), frequencies(:, :count), device=device, threads=1, &
                                communicator=communicator))
    end do
    call ok(ferrel_plan_slab(plans(1), first, planes))
    call ok(ferrel_plan_device(plans(1), place))
    call holds(place(:3) == device(:3), 'the device')

    ! Each plan has two fields, in every other value. The first field is the wave (1, -1, 1) alone.
    allocate (values(3, 2*count, 2), noise(3, 2*count, 2, 2), space(0:nx + 1, 3, ny, planes, 2), alone(nx, ny, planes), back(count))
    call random_number(noise)
    values = cmplx(noise(:, :, :, 1), noise(:, :, :, 2), c_double)
    values(1, ::2, 1) = [(merge(1, 0, all(frequencies(:, n) == [1, -1, 1])), n=1, count)]
    space = (9, 9)
    from => values
    to(0:, 1:, 1:, 1:, 1:) => space
    if (mode /= '') then
      call c_f_pointer(copy_to_gpu(c_loc(values), 16*size(values, kind=c_size_t)), from, shape(values))
      call c_f_pointer(copy_to_gpu(c_loc(space), 16*size(space, kind=c_size_t)), to, shape(space))
      to(0:, 1:, 1:, 1:, 1:) => to
    end if
    do n = 1, 3
      inputs(n) = ferrel_view(from(n, ::2, :))
      outputs(n) = ferrel_view(to(1:nx, n, :, :, 2:1:-1))
    end do
    call ok(ferrel_transform_many(plans, FERREL_INVERSE, inputs, outputs))
    if (mode /= '') call copy_from_gpu(c_loc(to), c_loc(space), 16*size(space, kind=c_size_t))

    call holds(all(abs(space(::nx + 1, :, :, :, :) - (9, 9)) <= 0), 'the halo')
    do n = 1, 3; do field = 1, 2
      call ok(ferrel_transform(plans(n), FERREL_INVERSE, values(n, ::2, field) + 0, alone))
      call holds(all(abs(space(1:nx, n, :, :, 3 - field) - alone) <= 0), 'the batch of boxes')
      call ok(ferrel_transform(plans(n), FERREL_DIRECT, alone, back))
      call holds(all(abs(back - values(n, ::2, field)) < 1e-14), 'the round trip')
    end do; end do
    do z = 1, planes; do y = 1, ny; do x = 1, nx
      turns = (x - 1d0)/nx - (y - 1d0)/ny + (first + z - 1d0)/nz
      call holds(abs(space(x, 1, y, z, 2) - exp((0, 1)*tau*turns)) < 1e-14, 'the wave')
    end do; end do; end do

    ! A stale handle on the last rank is an error on all, and so is a repeated frequency there.
    call ok(ferrel_plan_destroy(plans(3)))
    stale = [plans(1), plans(merge(3, 2, rank == ranks - 1)), plans(2)]
    call holds(ferrel_transform_many(stale, FERREL_INVERSE, inputs, outputs) == FERREL_BAD_INPUT, 'a stale plan')
    call holds(index(ferrel_last_error(), 'transform 2 of 3') > 0, 'its message')
    call holds(ferrel_transform_many(plans(:2), FERREL_INVERSE, inputs(:merge(1, 2, rank == ranks - 1)), outputs(:2)) &
               == FERREL_BAD_INPUT, 'a short list')
    call holds(index(ferrel_last_error(), 'differ in length') > 0, 'its message')
    if (rank == ranks - 1) frequencies(:, 2) = frequencies(:, 1)
    call holds(ferrel_box_create([nx, ny, nz], FERREL_COMPLEX, plans(3), frequencies(:, :count), device=device, &
                                 communicator=communicator) == FERREL_BAD_INPUT, 'a repeated frequency')
    call holds(index(ferrel_last_error(), 'repeats frequency 1') > 0, 'its message')
    call ok(ferrel_plan_destroy(plans(1)))
    call ok(ferrel_plan_destroy(plans(2)))
  end subroutine

  subroutine spheres()
    type(ferrel_plan) :: plans(2)
    type(ferrel_array) :: inputs(2), outputs(2)
    integer(c_int64_t) :: points, count
    integer(c_int), allocatable :: wavenumbers(:, :)
    real(c_float), allocatable, target :: fields(:, :, :)
    real(c_float), pointer :: from(:, :, :)
    real(c_double), allocatable :: places(:, :)
    complex(c_float), allocatable, target :: many(:, :, :)
    complex(c_float), allocatable :: alone(:)
    complex(c_double), allocatable :: wide(:)
    integer :: n, level

    do n = 1, 2
      call ok(ferrel_sphere_create(FERREL_REDUCED, 4, 5, plans(n), [11, 15, 18, 22], FERREL_SINGLE, device, 1, communicator))
    end do
    call ok(ferrel_plan_sizes(plans(1), points, count))
    allocate (fields(3, points, 2), places(points, 3), many(2, count, 3), alone(count), wide(count), wavenumbers(2, count))
    call ok(ferrel_plan_grid(plans(1), places))
    call ok(ferrel_plan_wavenumbers(plans(1), wavenumbers))
    call random_number(fields)
    fields(1, :, 1) = real(cos(places(:, 1))*cos(places(:, 2)), c_float)
    from => fields
    if (mode /= '') call c_f_pointer(copy_to_gpu(c_loc(fields), 4*size(fields, kind=c_size_t)), from, shape(fields))
    do n = 1, 2
      ! The levels vary fastest, and so the view is that of their transpose.
      inputs(n) = ferrel_view(from(:, :, n))
      inputs(n)%shape(:2) = inputs(n)%shape(2:1:-1)
      inputs(n)%strides(:2) = inputs(n)%strides(2:1:-1)
      outputs(n) = ferrel_view(many(n, :, :))
    end do
    call ok(ferrel_transform_many(plans, FERREL_DIRECT, inputs, outputs))
    do n = 1, 2; do level = 1, 3
      call ok(ferrel_transform(plans(n), FERREL_DIRECT, fields(level, :, n) + 0, alone))
      call holds(all(abs(many(n, :, level) - alone) < 1e-6), 'the batch of spheres')
    end do; end do
    call holds(all(abs(many(1, :, 1) - merge(1/sqrt(6.), 0., all(wavenumbers == 1, 1))) < 1e-6), 'the harmonic')
    call holds(ferrel_transform(plans(1), FERREL_DIRECT, places(:, 1), wide) == FERREL_BAD_INPUT, 'the wrong precision')
    call ok(ferrel_plan_destroy(plans(1)))
    call ok(ferrel_plan_destroy(plans(2)))
  end subroutine

end program
