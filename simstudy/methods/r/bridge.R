# The R half of running a user's method. Its value is the list of functions that Python calls.

# What has been used since `news` was last asked.
opened <- list() # the modes of each file, by its path
variables <- character()
loaded <- loadedNamespaces()

# A list of `value` or `error`, and of `warnings`.
attempt <- function(expression) {
  warnings <- character()
  keep <- function(warning) {
    warnings <<- union(warnings, conditionMessage(warning))
    tryInvokeRestart("muffleWarning")
  }
  result <- tryCatch(
    list(value = withCallingHandlers(expression, warning = keep)),
    error = function(error) list(error = conditionMessage(error)),
    interrupt = function(interrupt) list(interrupted = TRUE)
  )
  c(result, list(warnings = warnings))
}

# With the kinds, which an earlier fit may have changed.
reseed <- function(seed) set.seed(seed, "Mersenne-Twister", "Inversion", "Rejection")

# A file and those that it sources share an environment of their own, as a module has.
load_method <- function(path, name) {
  files <- character()
  masks <- new.env(parent = globalenv())
  module <- new.env(parent = masks)
  masks$quit <- masks$q <- function(...) stop("the code called quit()")
  masks$Sys.getenv <- function(x = NULL, ...) {
    variables <<- union(variables, as.character(x))
    base::Sys.getenv(x, ...)
  }
  masks$source <- function(file, local = FALSE, ...) {
    if (is.character(file)) {
      beside <- file.path(dirname(path), file)
      if (!file.exists(file) && file.exists(beside)) file <- beside
      if (!file.exists(file)) stop("cannot source ", file, ": there is no such file")
      files <<- union(files, normalizePath(file))
    }
    if (is.logical(local)) local <- if (local) parent.frame() else module
    base::source(file, local = local, ...)
  }
  reseed(0) # so that whatever the file draws is the same in every worker
  suppressPackageStartupMessages(masks$source(path, encoding = "UTF-8"))
  method <- get0(name, module, mode = "function", inherits = FALSE)
  if (is.null(method)) stop(basename(path), " defines no function ", name)

  defaults <- vapply(formals(args(method)), function(default) deparse(default)[1], "")
  packages <- unlist(lapply(files, function(file) packages_in(parse(file, encoding = "UTF-8"))))
  list(
    method = method,
    defaults = as.list(defaults),
    declared = Filter(function(value) is.vector(value) && is.atomic(value), attributes(method)),
    files = files,
    versions = versions(with_dependencies(packages))
  )
}

packages_in <- function(code) {
  if (!is.recursive(code)) return(NULL)
  found <- unlist(lapply(as.list(code), packages_in))
  naming <- c("::", ":::", "library", "require", "requireNamespace", "loadNamespace")
  names_one <- is.call(code) && length(code) > 1 && deparse(code[[1]])[1] %in% naming
  if (names_one && !is.call(code[[2]])) c(found, as.character(code[[2]])) else found
}

described <- function(package, fields) {
  unlist(suppressWarnings(utils::packageDescription(package, fields = fields, drop = FALSE)))
}

with_dependencies <- function(packages, known = character()) {
  new <- setdiff(packages, c(known, "R"))
  if (!length(new)) return(known)
  needs <- stats::na.omit(unlist(lapply(new, described, c("Depends", "Imports"))))
  needs <- trimws(sub("\\(.*", "", unlist(strsplit(as.character(needs), ","))))
  with_dependencies(needs[nzchar(needs)], c(known, new))
}

# Of R, and of those packages that are installed and not part of it.
versions <- function(packages) {
  found <- list(R = as.character(getRversion()))
  for (package in packages) {
    facts <- described(package, c("Version", "Priority"))
    if (!is.na(facts[1]) && !facts[2] %in% "base") found[[paste0("R:", package)]] <- facts[[1]]
  }
  found
}

call_method <- function(method, arguments, seed) {
  reseed(seed)
  # By name, or a message that quotes the call would spell out the data.
  symbols <- sapply(names(arguments), as.name, simplify = FALSE)
  plain(do.call(method, symbols, envir = list2env(arguments, parent = globalenv())))
}

plain <- function(value) {
  if (is.null(value)) return(NULL)
  if (is.list(value)) return(lapply(value, plain))
  if (is.factor(value) || !(is.numeric(value) || is.logical(value) || is.character(value))) {
    stop("the result holds a ", class(value)[1], ", where numbers or logicals are expected")
  }
  if (is.logical(value) && anyNA(value)) storage.mode(value) <- "double"
  if (is.numeric(value)) storage.mode(value) <- "double" # whose NA is a NaN
  value
}

# R's own readers and writers all go through these.
watch <- function() {
  note <- function(path, mode) {
    if (is.character(path) && length(path) == 1 && nzchar(path)) {
      path <- path.expand(path)
      if (!grepl("^([/\\\\]|.:)", path)) path <- file.path(getwd(), path)
      if (!any(startsWith(path, c(.libPaths(), R.home(), R.home("share"), tempdir())))) {
        opened[[path]] <<- union(opened[[path]], mode)
      }
    }
  }
  for (name in c("file", "gzfile", "bzfile", "xzfile")) {
    tracer <- bquote(.(note)(description, open))
    suppressMessages(trace(name, tracer, print = FALSE, where = baseenv()))
  }
}

news <- function() {
  on.exit({
    opened <<- list()
    variables <<- character()
    loaded <<- loadedNamespaces()
  })
  packages <- names(versions(setdiff(loadedNamespaces(), loaded)))[-1]
  list(opened = opened, variables = variables, packages = packages)
}

lapply(
  list(load = load_method, call = call_method, versions = versions, watch = watch, news = news),
  function(step) function(...) attempt(step(...))
)
