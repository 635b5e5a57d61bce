! The Fortran module of ferrel. ferrel.h describes each function; here, arrays have their axes in the
! reverse order, any section will do, and coefficients are complex. Compile it with your program.
module ferrel
  use, intrinsic :: iso_c_binding
  implicit none
  private

  public :: ferrel_last_error, ferrel_view
  public :: ferrel_model_create, ferrel_model_step, ferrel_model_write_restart, ferrel_model_destroy
  public :: ferrel_model_clock, ferrel_model_shape, ferrel_model_get, ferrel_model_set
  public :: ferrel_plan_create, ferrel_plan_destroy, ferrel_plan_sizes, ferrel_plan_grid
  public :: ferrel_sphere_create, ferrel_box_create, ferrel_plan_device, ferrel_plan_wavenumbers, ferrel_plan_slab
  public :: ferrel_transform, ferrel_transform_many

  integer, parameter, public :: FERREL_OK = 0, FERREL_CHECK_FAILED = 1, FERREL_BAD_INPUT = 2, FERREL_ENVIRONMENT = 3, FERREL_BUG = 5
  integer, parameter, public :: FERREL_NEW = 0, FERREL_RESUME = 1, FERREL_OVERWRITE = 2
  integer, parameter, public :: FERREL_REGULAR = 1, FERREL_OCTAHEDRAL = 2, FERREL_REDUCED = 3, FERREL_EVEN_SLABS = -1
  integer, parameter, public :: FERREL_DOUBLE = 0, FERREL_SINGLE = 256, FERREL_REAL = 0, FERREL_COMPLEX = 512
  integer, parameter, public :: FERREL_DIRECT = 1, FERREL_INVERSE = 2, FERREL_DIRECT_WINDS = 3, FERREL_INVERSE_WINDS = 4
  integer, parameter, public :: FERREL_GRADIENT = 5, FERREL_WIND_DERIVATIVES = 6, FERREL_ADJOINT = 64

  type, bind(c), public :: ferrel_model
    integer(c_int64_t) :: id = 0
  end type

  type, bind(c), public :: ferrel_plan
    integer(c_int64_t) :: id = 0
  end type

  type, bind(c), public :: ferrel_array
    type(c_ptr) :: data = c_null_ptr
    integer(c_int64_t) :: rank = 0, shape(4) = 0, strides(4) = 0
  end type

  ! For ferrel_transform_many. The array is a target or a pointer, with at most four axes. gfortran
  ! misplaces a component across an array of structures, such as cells%depth: give that to ferrel_transform.
  interface ferrel_view
    module procedure real_view, complex_view, single_real_view, single_complex_view
  end interface

  interface ferrel_transform
    module procedure to_coefficients, to_grid, complex_box, single_to_coefficients, single_to_grid, single_complex_box
  end interface

  interface
    integer(c_int) function ferrel_model_step(model) bind(c)
      import
      type(ferrel_model), value :: model
    end function
    integer(c_int) function ferrel_model_write_restart(model) bind(c)
      import
      type(ferrel_model), value :: model
    end function
    integer(c_int) function ferrel_model_destroy(model) bind(c)
      import
      type(ferrel_model), value :: model
    end function
    integer(c_int) function ferrel_model_clock(model, steps_done, steps, step_seconds) bind(c)
      import
      type(ferrel_model), value :: model
      integer(c_int64_t), intent(out), optional :: steps_done, steps
      real(c_double), intent(out), optional :: step_seconds
    end function
    integer(c_int) function ferrel_plan_create(grid, rings, truncation, threads, plan) bind(c)
      import
      integer(c_int), value :: grid, rings, truncation, threads
      type(ferrel_plan), intent(out) :: plan
    end function
    integer(c_int) function ferrel_plan_destroy(plan) bind(c)
      import
      type(ferrel_plan), value :: plan
    end function
    integer(c_int) function ferrel_plan_sizes(plan, points, coefficients) bind(c)
      import
      type(ferrel_plan), value :: plan
      integer(c_int64_t), intent(out), optional :: points, coefficients
    end function
    integer(c_int) function ferrel_plan_slab(plan, first, planes) bind(c)
      import
      type(ferrel_plan), value :: plan
      integer(c_int), intent(out), optional :: first, planes
    end function
  end interface

  interface
    integer(c_int64_t) function c_last_error(buffer, size) bind(c, name='ferrel_last_error')
      import
      character(kind=c_char), intent(out) :: buffer(*)
      integer(c_int64_t), value :: size
    end function
    integer(c_int) function c_model_create(config, changes, folder, start, device, threads, communicator, model) &
        bind(c, name='ferrel_model_create')
      import
      character(kind=c_char), intent(in) :: config(*), changes(*), folder(*), device(*)
      integer(c_int), value :: start, threads
      integer(c_int), intent(in), optional :: communicator
      type(ferrel_model), intent(out) :: model
    end function
    integer(c_int) function c_model_shape(model, name, lengths) bind(c, name='ferrel_model_shape')
      import
      type(ferrel_model), value :: model
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), intent(out) :: lengths(3)
    end function
    integer(c_int) function c_model_get(model, name, values) bind(c, name='ferrel_model_get')
      import
      type(ferrel_model), value :: model
      character(kind=c_char), intent(in) :: name(*)
      type(ferrel_array), intent(in) :: values
    end function
    integer(c_int) function c_model_set(model, name, values) bind(c, name='ferrel_model_set')
      import
      type(ferrel_model), value :: model
      character(kind=c_char), intent(in) :: name(*)
      type(ferrel_array), intent(in) :: values
    end function
    integer(c_int) function c_sphere_create(grid, rings, lengths, truncation, precision, device, threads, communicator, plan) &
        bind(c, name='ferrel_sphere_create')
      import
      integer(c_int), value :: grid, rings, truncation, precision, threads
      integer(c_int), intent(in) :: lengths(*)
      character(kind=c_char), intent(in) :: device(*)
      integer(c_int), intent(in), optional :: communicator
      type(ferrel_plan), intent(out) :: plan
    end function
    integer(c_int) function c_box_create(lengths, values, count, frequencies, planes, precision, device, threads, communicator, &
        plan) bind(c, name='ferrel_box_create')
      import
      integer(c_int), intent(in) :: lengths(3)
      integer(c_int), value :: values, planes, precision, threads
      integer(c_int64_t), value :: count
      type(c_ptr), value :: frequencies
      character(kind=c_char), intent(in) :: device(*)
      integer(c_int), intent(in), optional :: communicator
      type(ferrel_plan), intent(out) :: plan
    end function
    integer(c_int) function c_plan_device(plan, buffer, size) bind(c, name='ferrel_plan_device')
      import
      type(ferrel_plan), value :: plan
      character(kind=c_char), intent(inout) :: buffer(*)
      integer(c_int64_t), value :: size
    end function
    integer(c_int) function c_plan_wavenumbers(plan, count, wavenumbers) bind(c, name='ferrel_plan_wavenumbers')
      import
      type(ferrel_plan), value :: plan
      integer(c_int64_t), value :: count
      integer(c_int), intent(inout) :: wavenumbers(*)
    end function
    integer(c_int) function c_plan_grid(plan, places) bind(c, name='ferrel_plan_grid')
      import
      type(ferrel_plan), value :: plan
      type(ferrel_array), intent(in) :: places
    end function
    integer(c_int) function c_transform_many(count, plans, operation, inputs, outputs) bind(c, name='ferrel_transform_many')
      import
      integer(c_int64_t), value :: count
      type(ferrel_plan), intent(in) :: plans(*)
      integer(c_int), value :: operation
      type(ferrel_array), intent(in), optional :: inputs(*), outputs(*)
    end function
  end interface

contains

  ! The subscripts of an array's first value, and then those of its neighbour along each axis.
  function neighbours(first, last) result(subscripts)
    integer, intent(in) :: first(:), last(:)
    integer :: subscripts(4, 0:4), axis

    subscripts = 0
    do axis = 1, min(size(first), 4)
      subscripts(axis, :) = first(axis)
      subscripts(axis, axis) = min(first(axis) + 1, last(axis))
    end do
  end function

  ! `places` has the addresses of those values.
  function described(lengths, places, values) result(array)
    integer(c_int64_t), intent(in) :: lengths(:)
    type(c_ptr), intent(in) :: places(0:4)
    integer, intent(in) :: values
    type(ferrel_array) :: array
    integer :: axis, axes

    axes = size(lengths)
    array%data = places(0)
    array%rank = axes
    if (axes > 4) return
    array%rank = axes + values
    do axis = 1, axes
      array%shape(axes + 1 - axis) = lengths(axis)
      array%strides(axes + 1 - axis) = transfer(places(axis), 0_c_intptr_t) - transfer(places(0), 0_c_intptr_t)
    end do
  end function

  ! Each type has its own copy, because gfortran 12 misplaces the values of a class(*) array of assumed rank.
  function real_view(values) result(array)
    real(c_double), intent(in), pointer :: values(..)
    type(ferrel_array) :: array
    integer :: a(4, 0:4), n
    type(c_ptr) :: places(0:4)

    places = c_null_ptr
    if (size(values) > 0) then
      a = neighbours(lbound(values), ubound(values))
      do n = 0, min(rank(values), 4)
        select rank (values)
        rank (0); places(n) = c_loc(values)
        rank (1); places(n) = c_loc(values(a(1, n)))
        rank (2); places(n) = c_loc(values(a(1, n), a(2, n)))
        rank (3); places(n) = c_loc(values(a(1, n), a(2, n), a(3, n)))
        rank (4); places(n) = c_loc(values(a(1, n), a(2, n), a(3, n), a(4, n)))
        end select
      end do
    end if
    array = described(shape(values, c_int64_t), places, FERREL_REAL)
  end function

  function complex_view(values) result(array)
    complex(c_double_complex), intent(in), pointer :: values(..)
    type(ferrel_array) :: array
    integer :: a(4, 0:4), n
    type(c_ptr) :: places(0:4)

    places = c_null_ptr
    if (size(values) > 0) then
      a = neighbours(lbound(values), ubound(values))
      do n = 0, min(rank(values), 4)
        select rank (values)
        rank (0); places(n) = c_loc(values)
        rank (1); places(n) = c_loc(values(a(1, n)))
        rank (2); places(n) = c_loc(values(a(1, n), a(2, n)))
        rank (3); places(n) = c_loc(values(a(1, n), a(2, n), a(3, n)))
        rank (4); places(n) = c_loc(values(a(1, n), a(2, n), a(3, n), a(4, n)))
        end select
      end do
    end if
    array = described(shape(values, c_int64_t), places, FERREL_COMPLEX)
  end function

  function single_real_view(values) result(array)
    real(c_float), intent(in), pointer :: values(..)
    type(ferrel_array) :: array
    integer :: a(4, 0:4), n
    type(c_ptr) :: places(0:4)

    places = c_null_ptr
    if (size(values) > 0) then
      a = neighbours(lbound(values), ubound(values))
      do n = 0, min(rank(values), 4)
        select rank (values)
        rank (0); places(n) = c_loc(values)
        rank (1); places(n) = c_loc(values(a(1, n)))
        rank (2); places(n) = c_loc(values(a(1, n), a(2, n)))
        rank (3); places(n) = c_loc(values(a(1, n), a(2, n), a(3, n)))
        rank (4); places(n) = c_loc(values(a(1, n), a(2, n), a(3, n), a(4, n)))
        end select
      end do
    end if
    array = described(shape(values, c_int64_t), places, FERREL_SINGLE)
  end function

  function single_complex_view(values) result(array)
    complex(c_float_complex), intent(in), pointer :: values(..)
    type(ferrel_array) :: array
    integer :: a(4, 0:4), n
    type(c_ptr) :: places(0:4)

    places = c_null_ptr
    if (size(values) > 0) then
      a = neighbours(lbound(values), ubound(values))
      do n = 0, min(rank(values), 4)
        select rank (values)
        rank (0); places(n) = c_loc(values)
        rank (1); places(n) = c_loc(values(a(1, n)))
        rank (2); places(n) = c_loc(values(a(1, n), a(2, n)))
        rank (3); places(n) = c_loc(values(a(1, n), a(2, n), a(3, n)))
        rank (4); places(n) = c_loc(values(a(1, n), a(2, n), a(3, n), a(4, n)))
        end select
      end do
    end if
    array = described(shape(values, c_int64_t), places, FERREL_SINGLE + FERREL_COMPLEX)
  end function

  integer(c_int) function given(option, default)
    integer(c_int), intent(in), optional :: option
    integer(c_int), intent(in) :: default

    given = default
    if (present(option)) given = option
  end function

  function c_device(device)
    character(*), intent(in), optional :: device
    character(100) :: c_device

    c_device = c_null_char
    if (present(device)) c_device = device(:min(len_trim(device), len(c_device) - 1))//c_null_char
  end function

  ! Padded with blanks. A deferred length would not be safe among threads in gfortran.
  function ferrel_last_error() result(message)
    character(4000) :: message
    integer(c_int64_t) :: length

    length = c_last_error(message, len(message, c_int64_t))
    message(min(length + 1, len(message, c_int64_t)):) = ''
  end function

  ! Each of `changes` is one PATH=VALUE. `communicator` is an integer handle, such as mpi_f08's MPI_VAL.
  integer function ferrel_model_create(config, model, changes, folder, start, device, threads, communicator) result(status)
    character(*), intent(in) :: config
    type(ferrel_model), intent(out) :: model
    character(*), intent(in), optional :: changes(:), folder, device
    integer(c_int), intent(in), optional :: start, threads, communicator
    character(:), allocatable :: lines, place
    integer :: n

    lines = ''
    if (present(changes)) then
      do n = 1, size(changes)
        lines = lines//trim(changes(n))//c_new_line
      end do
    end if
    place = ''
    if (present(folder)) place = trim(folder)
    status = c_model_create(trim(config)//c_null_char, lines//c_null_char, place//c_null_char, given(start, FERREL_NEW), &
                            c_device(device), given(threads, 0), communicator, model)
  end function

  ! Levels, components and columns.
  integer function ferrel_model_shape(model, name, lengths) result(status)
    type(ferrel_model), intent(in) :: model
    character(*), intent(in) :: name
    integer(c_int64_t), intent(out) :: lengths(3)

    lengths = 0
    status = c_model_shape(model, trim(name)//c_null_char, lengths)
    lengths = lengths(3:1:-1)
  end function

  integer function ferrel_model_get(model, name, values) result(status)
    type(ferrel_model), intent(in) :: model
    character(*), intent(in) :: name
    real(c_double), intent(inout), target :: values(..)

    status = c_model_get(model, trim(name)//c_null_char, real_view(values))
  end function

  integer function ferrel_model_set(model, name, values) result(status)
    type(ferrel_model), intent(in) :: model
    character(*), intent(in) :: name
    real(c_double), intent(in), target :: values(..)

    status = c_model_set(model, trim(name)//c_null_char, real_view(values))
  end function

  integer function ferrel_plan_grid(plan, places) result(status)
    type(ferrel_plan), intent(in) :: plan
    real(c_double), intent(inout), target :: places(:, :)

    status = c_plan_grid(plan, real_view(places))
  end function

  ! `lengths` is for FERREL_REDUCED. The other options are as in ferrel_box_create.
  integer function ferrel_sphere_create(grid, rings, truncation, plan, lengths, precision, device, threads, communicator) &
      result(status)
    integer(c_int), intent(in) :: grid, rings, truncation
    type(ferrel_plan), intent(out) :: plan
    integer(c_int), intent(in), optional :: lengths(:), precision, threads, communicator
    character(*), intent(in), optional :: device
    integer(c_int), allocatable :: padded(:)

    ! A ring that is left out has no points, which is an error.
    allocate (padded(max(0, min(rings, 8000))), source=0)
    if (present(lengths)) padded(:min(size(padded), size(lengths))) = lengths(:min(size(padded), size(lengths)))
    status = c_sphere_create(grid, rings, padded, truncation, given(precision, FERREL_DOUBLE), c_device(device), &
                             given(threads, 0), communicator, plan)
  end function

  ! `frequencies` is (3, C), and without it the plan is dense. By default the slabs are even, the
  ! precision is double, the device is "auto", and the plan takes all cores of one rank.
  integer function ferrel_box_create(lengths, values, plan, frequencies, planes, precision, device, threads, communicator) &
      result(status)
    integer(c_int), intent(in) :: lengths(3), values
    type(ferrel_plan), intent(out) :: plan
    integer(c_int), intent(in), optional :: frequencies(:, :), planes, precision, threads, communicator
    character(*), intent(in), optional :: device
    integer(c_int), allocatable, target :: triplets(:, :)
    integer(c_int64_t) :: count
    type(c_ptr) :: first

    count = -1
    first = c_null_ptr
    if (present(frequencies)) then
      triplets = frequencies
      count = size(triplets, 2, c_int64_t)
      if (count > 0) first = c_loc(triplets)
      if (size(triplets, 1) /= 3) count = -2
    end if
    status = c_box_create(lengths, values, count, first, given(planes, FERREL_EVEN_SLABS), given(precision, FERREL_DOUBLE), &
                          c_device(device), given(threads, 0), communicator, plan)
  end function

  ! Padded with blanks.
  integer function ferrel_plan_device(plan, device) result(status)
    type(ferrel_plan), intent(in) :: plan
    character(*), intent(out) :: device
    character(len(device) + 1) :: buffer

    buffer = c_null_char
    status = c_plan_device(plan, buffer, len(buffer, c_int64_t))
    device = buffer(:index(buffer, c_null_char) - 1)
  end function

  ! `wavenumbers` is (2, C).
  integer function ferrel_plan_wavenumbers(plan, wavenumbers) result(status)
    type(ferrel_plan), intent(in) :: plan
    integer(c_int), intent(inout), contiguous :: wavenumbers(:, :)

    status = c_plan_wavenumbers(plan, merge(size(wavenumbers, 2, c_int64_t), 0_c_int64_t, size(wavenumbers, 1) == 2), wavenumbers)
  end function

  integer function to_coefficients(plan, operation, input, output) result(status)
    type(ferrel_plan), intent(in) :: plan
    integer, intent(in) :: operation
    real(c_double), intent(in), target :: input(..)
    complex(c_double_complex), intent(inout), target :: output(..)

    status = ferrel_transform_many([plan], operation, [real_view(input)], [complex_view(output)])
  end function

  integer function to_grid(plan, operation, input, output) result(status)
    type(ferrel_plan), intent(in) :: plan
    integer, intent(in) :: operation
    complex(c_double_complex), intent(in), target :: input(..)
    real(c_double), intent(inout), target :: output(..)

    status = ferrel_transform_many([plan], operation, [complex_view(input)], [real_view(output)])
  end function

  integer function complex_box(plan, operation, input, output) result(status)
    type(ferrel_plan), intent(in) :: plan
    integer, intent(in) :: operation
    complex(c_double_complex), intent(in), target :: input(..)
    complex(c_double_complex), intent(inout), target :: output(..)

    status = ferrel_transform_many([plan], operation, [complex_view(input)], [complex_view(output)])
  end function

  integer function single_to_coefficients(plan, operation, input, output) result(status)
    type(ferrel_plan), intent(in) :: plan
    integer, intent(in) :: operation
    real(c_float), intent(in), target :: input(..)
    complex(c_float_complex), intent(inout), target :: output(..)

    status = ferrel_transform_many([plan], operation, [single_real_view(input)], [single_complex_view(output)])
  end function

  integer function single_to_grid(plan, operation, input, output) result(status)
    type(ferrel_plan), intent(in) :: plan
    integer, intent(in) :: operation
    complex(c_float_complex), intent(in), target :: input(..)
    real(c_float), intent(inout), target :: output(..)

    status = ferrel_transform_many([plan], operation, [single_complex_view(input)], [single_real_view(output)])
  end function

  integer function single_complex_box(plan, operation, input, output) result(status)
    type(ferrel_plan), intent(in) :: plan
    integer, intent(in) :: operation
    complex(c_float_complex), intent(in), target :: input(..)
    complex(c_float_complex), intent(inout), target :: output(..)

    status = ferrel_transform_many([plan], operation, [single_complex_view(input)], [single_complex_view(output)])
  end function

  integer function ferrel_transform_many(plans, operation, inputs, outputs) result(status)
    type(ferrel_plan), intent(in) :: plans(:)
    integer, intent(in) :: operation
    type(ferrel_array), intent(in) :: inputs(:), outputs(:)
    integer(c_int64_t) :: count

    count = size(plans)
    if (size(inputs) == count .and. size(outputs) == count) then
      status = c_transform_many(count, plans, int(operation, c_int), inputs, outputs)
    else
      ! The library refuses this, and needs the plans to tell their other ranks.
      status = c_transform_many(merge(count, -1_c_int64_t, count > 0), plans, int(operation, c_int))
    end if
  end function

end module
