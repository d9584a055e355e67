"""Our limit on BLAS threads, among the user's threads and forks."""

import os
import signal
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import swarmprop as sp


def threads():
    return {info["num_threads"] for info in threadpool_info() if info["user_api"] == "blas"}


def test_the_limit_holds_on_each_thread_and_leaves_the_users_working():
    def limited():
        with sp.one_blas_thread():
            return threads()

    def users():
        with threadpool_limits(3):
            return threads()

    with threadpool_limits(2), ThreadPoolExecutor(1) as other:
        assert limited() == other.submit(limited).result() == limited() == {1}
        assert threads() == {2}
        assert other.submit(users).result() == users() == {3}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_in_the_middle_of_a_run_is_free_of_it():
    def churn():
        while not done.is_set():
            with sp.one_blas_thread():
                pass

    def child_works():
        with warnings.catch_warnings(action="ignore"):
            child = os.fork()
        if not child:
            signal.alarm(10)
            with sp.one_blas_thread():
                pass
            os._exit(threads() != {2})
        return os.waitpid(child, 0)[1] == 0

    done = threading.Event()
    with threadpool_limits(2), ThreadPoolExecutor(1) as other:
        other.submit(churn)
        try:
            assert all(child_works() for _ in range(20))
        finally:
            done.set()
