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
  public :: ferrel_transform, ferrel_transform_many

  integer, parameter, public :: FERREL_OK = 0, FERREL_CHECK_FAILED = 1, FERREL_BAD_INPUT = 2, FERREL_ENVIRONMENT = 3, FERREL_BUG = 5
  integer, parameter, public :: FERREL_NEW = 0, FERREL_RESUME = 1, FERREL_OVERWRITE = 2
  integer, parameter, public :: FERREL_REGULAR = 1, FERREL_OCTAHEDRAL = 2
  integer, parameter, public :: FERREL_DIRECT = 1, FERREL_INVERSE = 2, FERREL_DIRECT_WINDS = 3, FERREL_INVERSE_WINDS = 4
  integer, parameter, public :: FERREL_GRADIENT = 5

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

  ! For ferrel_transform_many. The array is a target or a pointer, with at most three axes. gfortran
  ! misplaces a component across an array of structures, such as cells%depth: give that to ferrel_transform.
  interface ferrel_view
    module procedure real_view, complex_view
  end interface

  interface ferrel_transform
    module procedure to_coefficients, to_grid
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
      type(ferrel_array), intent(in) :: inputs(*), outputs(*)
    end function
  end interface

contains

  ! `places` has the first value, and then its neighbour along each axis. A value has `parts` doubles.
  function described(lengths, places, parts) result(array)
    integer(c_int64_t), intent(in) :: lengths(:)
    type(c_ptr), intent(in) :: places(0:3)
    integer, intent(in) :: parts
    type(ferrel_array) :: array
    integer :: axis, axes

    axes = size(lengths)
    array%data = places(0)
    array%rank = axes + 1
    if (axes > 3) return
    do axis = 1, axes
      array%shape(axes + 1 - axis) = lengths(axis)
      array%strides(axes + 1 - axis) = transfer(places(axis), 0_c_intptr_t) - transfer(places(0), 0_c_intptr_t)
    end do
    array%shape(axes + 1) = parts
    array%strides(axes + 1) = c_sizeof(0.0_c_double)
  end function

  function real_view(values) result(array)
    real(c_double), intent(in), pointer :: values(..)
    type(ferrel_array) :: array
    integer :: a(3), b(3)
    type(c_ptr) :: places(0:3)

    places = c_null_ptr
    if (size(values) > 0 .and. rank(values) <= 3) then
      a(:rank(values)) = lbound(values)
      b(:rank(values)) = min(lbound(values) + 1, ubound(values))
      select rank (values)
      rank (0)
        places(0) = c_loc(values)
      rank (1)
        places(:1) = [c_loc(values(a(1))), c_loc(values(b(1)))]
      rank (2)
        places(:2) = [c_loc(values(a(1), a(2))), c_loc(values(b(1), a(2))), c_loc(values(a(1), b(2)))]
      rank (3)
        places = [c_loc(values(a(1), a(2), a(3))), c_loc(values(b(1), a(2), a(3))), &
                  c_loc(values(a(1), b(2), a(3))), c_loc(values(a(1), a(2), b(3)))]
      end select
    end if
    array = described(shape(values, c_int64_t), places, 1)
  end function

  function complex_view(values) result(array)
    complex(c_double_complex), intent(in), pointer :: values(..)
    type(ferrel_array) :: array
    integer :: a(3), b(3)
    type(c_ptr) :: places(0:3)

    places = c_null_ptr
    if (size(values) > 0 .and. rank(values) <= 3) then
      a(:rank(values)) = lbound(values)
      b(:rank(values)) = min(lbound(values) + 1, ubound(values))
      select rank (values)
      rank (0)
        places(0) = c_loc(values)
      rank (1)
        places(:1) = [c_loc(values(a(1))), c_loc(values(b(1)))]
      rank (2)
        places(:2) = [c_loc(values(a(1), a(2))), c_loc(values(b(1), a(2))), c_loc(values(a(1), b(2)))]
      rank (3)
        places = [c_loc(values(a(1), a(2), a(3))), c_loc(values(b(1), a(2), a(3))), &
                  c_loc(values(a(1), b(2), a(3))), c_loc(values(a(1), a(2), b(3)))]
      end select
    end if
    array = described(shape(values, c_int64_t), places, 2)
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
    character(:), allocatable :: lines, place, hardware
    integer(c_int) :: how, count
    integer :: n

    lines = ''
    if (present(changes)) then
      do n = 1, size(changes)
        lines = lines//trim(changes(n))//c_new_line
      end do
    end if
    place = ''
    if (present(folder)) place = trim(folder)
    hardware = ''
    if (present(device)) hardware = trim(device)
    how = FERREL_NEW
    if (present(start)) how = start
    count = 0
    if (present(threads)) count = threads
    status = c_model_create(trim(config)//c_null_char, lines//c_null_char, place//c_null_char, how, &
                            hardware//c_null_char, count, communicator, model)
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

  integer function ferrel_transform_many(plans, operation, inputs, outputs) result(status)
    type(ferrel_plan), intent(in) :: plans(:)
    integer, intent(in) :: operation
    type(ferrel_array), intent(in) :: inputs(:), outputs(:)
    integer(c_int64_t) :: count

    count = size(plans)
    if (size(inputs) /= count .or. size(outputs) /= count) count = -1
    status = c_transform_many(count, plans, int(operation, c_int), inputs, outputs)
  end function

end module
